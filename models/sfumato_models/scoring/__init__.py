"""Batch scoring: one model's answers for a whole dataset, as one file."""
