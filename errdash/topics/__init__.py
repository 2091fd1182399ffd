"""What is said and shown about each topic, composed once as a list of blocks."""
