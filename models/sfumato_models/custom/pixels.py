"""Arranges RGB pixels as a brought model wants them."""

import math
from typing import Any

import numpy as np

from sfumato_models.custom.description import ImageInput
from sfumato_models.errors import InvalidModelError
from sfumato_models.inputs.images import Pixels
from sfumato_models.runtime.tensors import Tensors, TensorSpec, fits

_LUMA = np.array([[0.299], [0.587], [0.114]], np.float32)


def as_feeds(pixels: Pixels, image: ImageInput, spec: TensorSpec) -> Tensors:
    """From shape (n_images, height, width, 3). A fixed batch is filled with copies of one image."""
    values = pixels[..., ::-1] if image.channels == "bgr" else pixels
    values = np.rint(values @ _LUMA) if image.channels == "grey" else values.astype(np.float32)
    # With the channels in front, NumPy's inner loops run over whole planes, several times faster.
    planes = np.ascontiguousarray(values.transpose(0, 3, 1, 2))
    mean, std = (np.array(value, np.float32).reshape(-1, 1, 1) for value in (image.mean, image.std))
    planes *= image.scale / std
    planes -= mean / std
    arranged = planes if image.layout == "nchw" else planes.transpose(0, 2, 3, 1)
    batch = arranged.reshape(len(pixels), *_shape_of_one(image, spec))
    if spec.shape[0] > 1:
        batch = batch.repeat(spec.shape[0], axis=0)
    return {spec.name: np.ascontiguousarray(batch, spec.dtype)}


def _shape_of_one(image: ImageInput, spec: TensorSpec) -> tuple[int, ...]:
    plane = (image.height, image.width)
    shape: tuple[int, ...] = (
        (image.depth, *plane) if image.layout == "nchw" else (*plane, image.depth)
    )
    if len(spec.shape) == 2:
        shape = (math.prod(shape),)
    elif len(spec.shape) == 3 and image.depth == 1:
        shape = plane
    if not fits(shape, spec.shape[1:]):
        raise InvalidModelError(
            f"The preprocessing gives images of shape {list(shape)}, but the model's input "
            f"{spec.name!r} takes {list(spec.shape)}, the first axis being the batch."
        )
    return shape


def evident_preprocessing(spec: TensorSpec) -> dict[str, Any]:
    """The fields of `ImageInput` that a model's input leaves no doubt about."""
    fields: dict[str, Any] = {"scale": 1 / 255 if spec.dtype.kind == "f" else 1, "channels": "rgb"}
    match spec.shape[1:]:
        case (1 | 3 as depth, height, width) if width not in (1, 3):
            fields["layout"] = "nchw"
        case (height, width, 1 | 3 as depth) if height not in (1, 3):
            fields["layout"] = "nhwc"
        case (height, width):
            fields["layout"], depth = "nhwc", 1
        case (_,):
            return fields | {"layout": "nhwc"}
        case _:
            return fields
    if depth == 1:
        fields["channels"] = "grey"
    return fields | {key: size for key, size in (("height", height), ("width", width)) if size > 0}
