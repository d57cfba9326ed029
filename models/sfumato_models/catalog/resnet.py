"""microsoft/resnet-50: 1,000 ImageNet labels and a 2,048-value vector from one graph."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson

from sfumato_models.catalog.entry import Pretrained, Recipe
from sfumato_models.images.backbone import GRAPH, write_config
from sfumato_models.inputs.images import Preprocessing

if TYPE_CHECKING:
    from sfumato_models.graphs.resnet import ResNet

PREPROCESSING = Preprocessing(width=224, height=224, crop_fraction=0.875, resample="bicubic")
CALIBRATION = Path(__file__).with_name("resnet-50-calibration.npz")
"""Written by `calibrate.py`: the int8 ranges, and each precision's known output."""


def read_network(sources: Mapping[str, Path]) -> "ResNet":
    from safetensors.numpy import load_file

    from sfumato_models.graphs.resnet import ResNet

    depths = orjson.loads(sources["config.json"].read_bytes())["depths"]
    return ResNet.read(load_file(sources["model.safetensors"]), depths)


def _build(precision: str, sources: Mapping[str, Path], folder: Path) -> None:
    from sfumato_models.graphs.resnet import float_graph
    from sfumato_models.graphs.resnet_int8 import int8_graph

    with np.load(CALIBRATION, allow_pickle=False) as arrays:
        calibration = dict(arrays)
    network = read_network(sources)
    graph = int8_graph(network, calibration) if precision == "int8" else float_graph(network)
    (folder / GRAPH).write_bytes(graph.SerializeToString())
    labels = orjson.loads(sources["config.json"].read_bytes())["id2label"]
    write_config(
        folder,
        preprocessing=PREPROCESSING,
        precision=precision,
        labels=[labels[str(index)] for index in range(len(labels))],
        known_output=calibration[f"known_output.{precision}"].tolist(),
    )


RESNET_50 = Pretrained(
    name="resnet-50",
    task="image-backbone",
    description="1,000 ImageNet labels and a 2,048-value vector for a photo.",
    licence="Apache-2.0",
    repository="microsoft/resnet-50",
    revision="34c2154c194f829b11125337b98c8f5f9965ff19",
    sha256={
        "config.json": "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e",
        "model.safetensors": "9c6061af1f450bb0847e529fd742aa5066017be379c71bbf5546b198e5b13a1e",
    },
    versions={
        1: Recipe("float32", partial(_build, "float32")),
        2: Recipe("int8", partial(_build, "int8")),
    },
    first_default={"cpu": 2, "cuda": 1},
)
