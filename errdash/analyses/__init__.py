"""A folder for each analysis: `compute` gives its results and JSON, and `present` its sentences and pictures."""
