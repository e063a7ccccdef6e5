"""Geographically weighted models."""
