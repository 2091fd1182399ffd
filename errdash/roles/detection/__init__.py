"""Roles from names and values. Detection only proposes Roles; the models are then built as if the user had chosen."""
