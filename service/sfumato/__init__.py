"""The Sfumato server."""
