"""Reads, computes and writes for the principal component tools."""
