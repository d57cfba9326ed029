"""Limits that a caller can check without loading the method."""

MAX_TOPICS = 200
MAX_KEYWORDS = 100
MAX_TERMS = 50_000
