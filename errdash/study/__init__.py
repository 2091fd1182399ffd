"""The files that are loaded together, and the models in them."""
