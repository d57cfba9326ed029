"""All state: one SQL database and one blob store."""
