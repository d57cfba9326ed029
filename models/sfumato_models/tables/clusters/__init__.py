"""The task `table-clustering`."""
