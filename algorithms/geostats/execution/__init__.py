"""Reads, computes and writes for the variogram, kriging and gap-filling tools."""
