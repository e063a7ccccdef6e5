"""What all regression models share: OLS, fit statistics and predictions."""
