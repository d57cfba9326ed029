"""The ML library: bytes, text and tables in, results out. No HTTP, no database."""
