"""Measurements beside a peer or a baseline. None of this is part of the product."""
