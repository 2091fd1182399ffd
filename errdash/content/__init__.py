"""What is said and shown about each topic, as sentences, tiles, tables and charts. Pages and reports lay them out."""
