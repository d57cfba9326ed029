"""The task `table-outliers`."""
