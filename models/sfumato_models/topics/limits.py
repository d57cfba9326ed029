"""Limits that a caller can check without loading the method."""

MAX_TOPICS = 200
MAX_KEYWORDS = 1000
MAX_TERMS = 50_000
