"""Two replicas and two workers on real PostgreSQL and S3, and what holds when they fail."""
