"""Regression with spatially varying coefficients (SVC) that are Gaussian processes (Gelfand et al. 2003)."""

from .estimation import svc

__all__ = ["svc"]
