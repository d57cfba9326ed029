"""Ticket and text classification."""
