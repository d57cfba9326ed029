"""Simulated photos whose class is their colour, and a tiny real backbone that sees colour."""

import io

import numpy as np
import onnx
from PIL import Image

from sfumato_models.files import files_in
from sfumato_models.images.backbone import GRAPH, write_config
from sfumato_models.inputs.images import Preprocessing

COLOURS = {"red": (200, 40, 40), "green": (40, 200, 40), "blue": (40, 40, 200)}

_QUADRANT_MEANS = """
<ir_version: 9, opset_import: ["" : 17]>
quadrants (uint8[n, 8, 8, 3] pixels) => (float[n, 12] vector) {
    floats = Cast<to = 1>(pixels)
    planes = Transpose<perm = [0, 3, 1, 2]>(floats)
    means = AveragePool<kernel_shape = [4, 4], strides = [4, 4]>(planes)
    vector = Flatten(means)
}
"""


def photo(colour, number):
    """A noisy PNG of one colour, different for each number."""
    noise = np.random.default_rng([number, *COLOURS[colour]]).integers(-40, 40, (8, 8, 3))
    buffer = io.BytesIO()
    Image.fromarray((noise + COLOURS[colour]).astype(np.uint8)).save(buffer, "PNG")
    return buffer.getvalue()


def photos(numbers, folder="", colours=COLOURS):
    return {
        f"{folder}{colour}/{number}.png": photo(colour, number)
        for colour in colours
        for number in numbers
    }


def colour_backbone(folder):
    onnx.save(onnx.parser.parse_model(_QUADRANT_MEANS), folder / GRAPH)
    write_config(folder, preprocessing=Preprocessing(width=8, height=8), precision="float32")
    return files_in(folder)
