"""Neighbour graphs and the models on them."""
