"""The rows that are judged: one model's outputs beside the truth, and what follows from them row by row."""
