"""Reads, computes and writes for the geographically weighted tools."""
