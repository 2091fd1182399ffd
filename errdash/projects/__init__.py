"""What is kept on disk: a folder with a database, and the files stored once by their hash."""
