"""What users see: reports, charts and map styles. Only `renderers` needs QGIS."""
