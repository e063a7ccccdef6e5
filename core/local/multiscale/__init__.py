"""Multiscale GWR: smoothers, backfitting, bandwidth selection, inference and prediction."""
