"""The one reader each for archives, images, text and tables."""
