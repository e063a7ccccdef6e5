"""Neighbour search, kernels, grids, projections and other geometric building blocks."""
