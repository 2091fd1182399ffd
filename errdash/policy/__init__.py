"""What is done with a row. `fit.fit_policy` chooses a Policy on some rows, and `Policy.apply` decides any."""
