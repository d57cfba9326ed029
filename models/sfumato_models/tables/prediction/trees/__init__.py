"""Boosted trees: LightGBM fits them, and ONNX Runtime serves them."""
