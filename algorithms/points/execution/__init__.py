"""Reads, computes and writes for the point pattern tools."""
