"""What a version that predicts a column tells about itself."""
