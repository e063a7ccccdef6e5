"""Reports on principal components."""
