"""The signals of photos: how they are lit and focused, and how like the training photos."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sfumato_models.drift.reference import Column, Scores, write_reference
from sfumato_models.drift.signals import Values
from sfumato_models.drift.watch import Watch
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.images.batches import run_on_images
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Pixels, Preprocessing
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.numpy import read_arrays
from sfumato_models.runtime.tensors import Floats
from sfumato_models.training.keys import Keys

_CENTRE = "reference-centre.npz"
_LOOKS = ("brightness", "contrast", "colourfulness", "sharpness")
_LIKENESS = "likeness to the training photos"
_STRIDE = 12
_DECODED_PHOTOS = 300


class PhotoWatch(Watch):
    def __init__(self, files: ModelFiles, classes: Mapping[str, Sequence[str]], dimensions: int):
        super().__init__(files, classes)
        self._centre = np.zeros(dimensions, np.float32)
        if _CENTRE in files:
            self._centre = read_arrays(files[_CENTRE]).get("centre", np.empty(0))
        if self._centre.dtype != np.float32 or self._centre.shape != (dimensions,):
            raise InvalidModelError(f"{_CENTRE} does not hold one vector of {dimensions} values.")

    def record_photos(self, pixels: Pixels, vectors: Floats, probabilities: Floats) -> None:
        if self.is_on:
            likeness = _likeness(vectors @ self._centre, np.linalg.norm(vectors, axis=1))
            self.record(np.column_stack([_looks(pixels), likeness]), probabilities)


def write_photo_reference(
    folder: Path,
    files: Sequence[InputFile],
    keys: Keys,
    vectors: Floats,
    preprocessing: Preprocessing,
    answers: Scores,
) -> None:
    """Vectors come from a cache, so only a sample of the photos is decoded for its looks."""

    def look_at(row: int) -> Values | InputError:
        return run_on_images([files[row]], preprocessing, _looks)[0]

    sample = map_on_cores(look_at, np.argsort(keys)[:_DECODED_PHOTOS].tolist())
    looks = np.array([one for one in sample if not isinstance(one, InputError)])
    total = vectors.sum(axis=0)
    np.savez(folder / _CENTRE, centre=total / max(np.linalg.norm(total), np.float32(1e-9)))
    columns = [*map(Column, _LOOKS, looks.reshape(-1, len(_LOOKS)).T)]
    likeness = Column(_LIKENESS, _likeness_to_the_others(vectors, total), worry="fall")
    write_reference(folder, [*columns, likeness], [answers])


def _looks(pixels: Pixels) -> Values:
    """(n_photos, 4) on a scale of 0 to 255, from a coarse grid. Stored references depend on it."""
    n_photos = len(pixels)
    grid = pixels[:, ::_STRIDE, :-1:_STRIDE].reshape(n_photos, -1, 3).astype(np.float32)
    beside = pixels[:, ::_STRIDE, 1::_STRIDE].reshape(n_photos, -1, 3)
    red, green, blue = grid.T
    grey = (red + green + blue) / 3
    colour = np.abs(red - green) + np.abs(green - blue)
    sharpness = np.abs(grid - beside).reshape(n_photos, -1).mean(axis=1)
    return np.column_stack([grey.mean(axis=0), grey.std(axis=0), colour.mean(axis=0), sharpness])


def _likeness_to_the_others(vectors: Floats, total: Floats) -> Values:
    """A photo must not count towards the centre that it is compared with: new ones do not."""
    squares = np.einsum("ij,ij->i", vectors, vectors).astype(np.float64)
    products = vectors @ total - squares
    others = np.sqrt(np.maximum(float(total @ total) - 2 * products - squares, 0))
    return _likeness(products, np.sqrt(squares) * others)


def _likeness(products: Values, lengths: Values) -> Values:
    """A cosine, in hundredths."""
    likeness: Values = 100 * products / np.maximum(lengths, 1e-9)
    return likeness
