"""Principal component analysis (PCA), regularized spatial PCA and principal component regression."""
