"""Runs `transformers` in an environment of its own, as PyTorch is no dependency of the product."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

_FRAME = """
import sys, numpy, torch, transformers
inputs = dict(numpy.load(sys.argv[1]))
with torch.inference_mode():
    exec(sys.argv[2])
numpy.savez(sys.argv[1], **{name: numpy.asarray(value) for name, value in outputs.items()})
"""


def run_reference(code, **inputs):
    """`code` reads the arrays in `inputs`, and sets `outputs` to a dictionary of tensors."""
    python = os.environ.get("REFERENCE_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        arrays = Path(folder, "arrays.npz")
        np.savez(arrays, **inputs)
        subprocess.run([python, "-c", _FRAME, arrays, code], check=True)
        with np.load(arrays) as outputs:
            return dict(outputs)
