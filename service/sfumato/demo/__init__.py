"""Simulated data, so that a new server has something to show. Nothing in it is real."""
