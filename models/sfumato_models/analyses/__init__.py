"""Questions about a whole table, whose answer is a JSON file and not a model."""
