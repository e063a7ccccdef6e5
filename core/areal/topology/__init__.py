"""Computational geometry behind contiguity: shared vertices, and distances between polygon boundaries."""
