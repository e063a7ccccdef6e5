"""Reads, computes and writes for variable selection and the neural network."""
