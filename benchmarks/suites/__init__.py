"""The cases, a module per family."""
