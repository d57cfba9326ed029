"""Labels and vectors for images, from pretrained and retrained models."""
