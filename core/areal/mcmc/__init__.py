"""Markov chain Monte Carlo for counts on a latent Gaussian Markov random field."""
