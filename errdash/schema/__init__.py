"""A table to which column is what, or to one question. Nothing here builds Predictions."""
