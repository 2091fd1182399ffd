"""A table to validated Datasets. `schema` guesses the Layout; `labels` and `scores` read any file by one."""
