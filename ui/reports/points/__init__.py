"""Reports on point patterns."""
