"""Writing layers, rasters, files and reports, all or nothing."""
