"""Bytes to tables: one module a family of formats. None of them knows what a column means."""
