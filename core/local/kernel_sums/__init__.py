"""Kernel-weighted sums over neighbourhoods, from which every local model is computed."""
