"""Reports on global regression and saved models."""
