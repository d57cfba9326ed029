"""What executes a model."""

import os

# ONNX Runtime reports usage to Microsoft unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# LightGBM's threads would spin for so long that, on busy cores, training takes many times longer.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
