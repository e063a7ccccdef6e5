"""Reports on neighbours and areal data."""
