"""Blocks and figures, and how they become HTML, CSV and other text."""
