"""Reads, computes and writes for the areal tools."""
