"""Variable selection and prediction."""
