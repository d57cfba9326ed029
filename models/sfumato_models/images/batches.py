"""Runs a model on the readable files of a batch, and keeps each result in its file's place."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from sfumato_models.errors import InputError
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import Pixels, Preprocessing, read_image

T = TypeVar("T")


def run_on_images(
    files: Sequence[InputFile],
    preprocessing: Preprocessing,
    run: Callable[[Pixels], Iterable[T]],
) -> list[T | InputError]:
    """`run` takes pixels of shape (n_images, height, width, 3) and gives a result for each."""
    images = [_pixels_or_error(file, preprocessing) for file in files]
    readable = [image for image in images if not isinstance(image, InputError)]
    results = iter(run(np.stack(readable)) if readable else ())
    return [image if isinstance(image, InputError) else next(results) for image in images]


def _pixels_or_error(file: InputFile, preprocessing: Preprocessing) -> Pixels | InputError:
    try:
        return read_image(file, preprocessing)
    except InputError as error:
        # A fresh error, as the tracebacks of this one keep the file and its pixels in memory.
        return type(error)(*error.args)
