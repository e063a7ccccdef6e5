"""Reports on local regression."""
