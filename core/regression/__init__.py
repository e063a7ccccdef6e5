"""Global regression."""
