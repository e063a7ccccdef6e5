"""Inference for local regressions that allows for spatially correlated errors."""
