"""A table and its roles to validated Predictions, with checks. Nothing here guesses."""
