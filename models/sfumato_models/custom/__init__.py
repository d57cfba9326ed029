"""Models that users bring: ONNX graphs and dense NumPy networks."""
