"""The trained linear layer, as it is stored and served. It needs only NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import StoredFile
from sfumato_models.runtime.numpy import read_arrays, softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.matrices import Multiplies


@dataclass(frozen=True, eq=False)
class LinearHead:
    labels: tuple[str, ...]
    weights: Floats
    """(n_features, n_classes)"""
    bias: Floats
    temperature: float = 1.0

    def logits(self, features: Multiplies) -> Floats:
        """(n_samples, n_classes), before calibration."""
        logits: Floats = features @ self.weights + self.bias
        return logits

    def probabilities(self, features: Multiplies) -> Floats:
        return softmax(self.logits(features) / np.float32(self.temperature))

    def save(self, path: Path) -> None:
        with path.open("wb") as stream:
            np.savez(
                stream,
                labels=np.array(self.labels, np.str_),
                weights=self.weights,
                bias=self.bias,
                temperature=np.float64(self.temperature),
            )

    @classmethod
    def load(cls, file: StoredFile) -> Self:
        arrays = read_arrays(file)
        labels, weights, bias, temperature = (
            arrays.get(name, np.empty(0)) for name in ("labels", "weights", "bias", "temperature")
        )
        if not (
            labels.dtype.kind == "U"
            and weights.dtype == bias.dtype == np.float32
            and temperature.dtype == np.float64
            and (weights.ndim, temperature.ndim) == (2, 0)
            and labels.shape == bias.shape == weights.shape[1:] != (0,)
            and np.isfinite(weights).all()
            and np.isfinite(bias).all()
            and 1e-6 < temperature < 1e6
        ):
            raise InvalidModelError("The linear head's arrays are missing or malformed.")
        return cls(tuple(labels.tolist()), weights, bias, float(temperature))
