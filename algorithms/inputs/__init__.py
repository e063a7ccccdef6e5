"""Reading layers, tables and rasters into arrays."""
