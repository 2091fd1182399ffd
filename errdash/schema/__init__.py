"""Finds which column of a table means what, or the one question that would settle it."""
