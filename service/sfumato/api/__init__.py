"""Three dialects of thin routers over the same calls."""
