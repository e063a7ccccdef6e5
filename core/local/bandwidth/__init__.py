"""Bandwidth selection for local models."""
