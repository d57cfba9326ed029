"""Supplier ranking: from past purchase orders to scores, ratings and reasons."""
