"""Loaded models, admission, batching and monitoring."""
