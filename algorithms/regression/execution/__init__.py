"""Reads, computes and writes for the global regression tools."""
