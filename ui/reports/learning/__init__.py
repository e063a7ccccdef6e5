"""Reports on variable selection and prediction."""
