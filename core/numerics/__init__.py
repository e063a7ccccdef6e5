"""Linear algebra, distributions and other numerical building blocks."""
