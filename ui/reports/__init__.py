"""The content of the reports, as blocks."""
