"""Predictions and settings in, results out: each computed when first asked for, and once."""
