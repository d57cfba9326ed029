"""The Sfumato server."""

__version__ = "0.2.0"
