"""The linear model, as it is stored and served. It needs only NumPy."""

import numpy as np

from sfumato_models.errors import InvalidModelError
from sfumato_models.tables.columns import Doubles
from sfumato_models.tables.prediction.layout import Arrays, Layout, are_sound


class Linear:
    """Each feature adds a term: a slope times its distance from its mean, or a code's weight.

    The terms of the training rows average zero, so they are the contributions as they stand.
    """

    provider = "numpy"

    def __init__(self, arrays: Arrays, layout: Layout, outputs: int) -> None:
        count = len(layout.quantities)
        if not are_sound(
            arrays,
            np.float64,
            base=(outputs,),
            means=(count,),
            slopes=(count, outputs),
            if_empty=(count, outputs),
            if_filled=(count, outputs),
            of_codes=(layout.slot_count, outputs),
        ):
            raise InvalidModelError("The linear model's arrays are missing or malformed.")
        self.arrays, self._layout = arrays, layout
        self.base = arrays["base"]
        self.cost_us = layout.width * outputs / 100

    def margins(self, features: Doubles) -> Doubles:
        of_quantities, of_codes = self._terms(features)
        margins: Doubles = self.base + of_quantities.sum(axis=1) + of_codes.sum(axis=1)
        return margins

    def contributions(self, features: Doubles) -> Doubles:
        layout = self._layout
        terms = np.empty((len(features), layout.width, len(self.base)))
        terms[:, layout.quantities], terms[:, layout.coded] = self._terms(features)
        return terms

    def _terms(self, features: Doubles) -> tuple[Doubles, Doubles]:
        arrays = self.arrays
        distances = (features.take(self._layout.quantities, axis=1) - arrays["means"])[:, :, None]
        filled = distances * arrays["slopes"] + arrays["if_filled"]
        of_quantities = np.where(np.isnan(distances), arrays["if_empty"], filled)
        return of_quantities, arrays["of_codes"].take(self._layout.slots(features), axis=0)
