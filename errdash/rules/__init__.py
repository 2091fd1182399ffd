"""What is done with a row. A rule is a frozen value: it is chosen on some rows, and can be applied to any."""
