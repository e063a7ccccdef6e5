"""Benchmarks against the peer implementations. `make bench ONLY="gwr pca"` runs the cases of those tools."""
