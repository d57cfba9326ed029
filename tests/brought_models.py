"""Small models, as users export them."""

import io
import json
import warnings
from functools import cache

import numpy as np
import onnx
import onnx.parser
from PIL import Image

from benchmarks.server import checked
from tests.samples import zip_of

COLOURS = ["red", "green", "blue"]


def graph(text, opsets=""):
    """A model from ONNX's text syntax."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 17{opsets}]>\n{text}')


def onnx_file(text, opsets=""):
    return graph(text, opsets).SerializeToString()


def npz_file(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def package(manifest, model, name="model.onnx"):
    return zip_of({"manifest.json": json.dumps(manifest), name: model})


def plain_image(colour):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 30), colour).save(buffer, "PNG")
    return buffer.getvalue()


def exported(estimator, sample):
    from skl2onnx import to_onnx

    with warnings.catch_warnings(action="ignore"):
        return to_onnx(estimator, sample).SerializeToString()


@cache
def iris():
    from sklearn.datasets import load_iris

    flowers = load_iris()
    return flowers.data.astype("float32"), flowers.target_names[flowers.target]


DOUBLER = onnx_file("g (float[n, 2] x) => (float[n, 2] y) { y = Add(x, x) }")
CHANNEL_MEANS = onnx_file(
    """g (float[n, 3, 8, 8] x) => (float[n, 3] y) {
        y = ReduceMean<axes = [2, 3], keepdims = 0>(x)
    }"""
)
COLOUR_PACKAGE = package({"labels": COLOURS, "preprocessing": {}}, CHANNEL_MEANS)


def upload(http, name, data, file_name="model.zip"):
    return http.post(f"/v1/models/{name}/versions", files={"file": (file_name, data)})


def deploy(http, name, data):
    """Upload a model and deploy it. Returns its version."""
    version = checked(upload(http, name, data))
    checked(http.put(f"/v1/models/{name}/deployment", json={"version": version["version"]}))
    return version
