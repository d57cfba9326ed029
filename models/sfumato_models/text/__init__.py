"""Text vectors, sentiment, language detection and classification without training."""
