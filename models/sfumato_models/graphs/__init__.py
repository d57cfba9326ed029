"""ONNX graphs built from safetensors weights, with no PyTorch."""
