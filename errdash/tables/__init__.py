"""Bytes, frames and folders to a table. Nothing here knows what a column means."""
