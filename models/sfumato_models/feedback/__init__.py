"""Examples that users have corrected, and how they enter a dataset."""
