"""Datasets, jobs, versions and deployments. Calls here block, and know no transport."""
