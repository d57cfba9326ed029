"""A model version as one zip: a manifest, and the files that it names."""
