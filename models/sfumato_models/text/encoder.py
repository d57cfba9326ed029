"""Texts as vectors that lie close together when the texts mean much the same."""

from collections.abc import Sequence

import numpy as np

from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.network import TextNetwork


class TextEncoder(TextNetwork):
    @property
    def dimensions(self) -> int:
        return self._width

    def encode(self, texts: Sequence[str]) -> Floats:
        """Unit vectors shaped (n_texts, dimensions). A long text is read whole, in windows."""
        vectors = self._read(texts)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors
