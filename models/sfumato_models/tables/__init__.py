"""Models of business tables: one preparation, and the tasks that build on it."""
