"""A rule away from the page: saving it, deciding new rows with it, and watching how it fares."""
