"""Geographically weighted PCA: local covariances, and the alignment of their eigenvectors' signs."""
