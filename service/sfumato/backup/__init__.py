"""An installation as one file, and back. Both work on the storage itself, not through the API."""
