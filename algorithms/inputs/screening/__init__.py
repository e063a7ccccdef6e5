"""Finds what would mislead every method: codes, gross values, totals, stray and repeated locations, mojibake."""
