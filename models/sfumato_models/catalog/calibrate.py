"""Measures the ranges that the int8 ResNet-50 is built from.

    python -m sfumato_models.catalog.calibrate calibration-photos.zip

Other ranges give other vectors, so they belong in a new version of the model.
"""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx

from sfumato_models.catalog.cache import hub_files
from sfumato_models.catalog.resnet import CALIBRATION, PREPROCESSING, RESNET_50, read_network
from sfumato_models.files import StoredFile
from sfumato_models.graphs.resnet import ResNet, float_graph
from sfumato_models.graphs.resnet_int8 import int8_graph
from sfumato_models.images.backbone import GRAPH, measure_known_output
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import HEAD_BYTES, Pixels, looks_like_image, read_image
from sfumato_models.runtime.cores import map_on_cores
from sfumato_models.runtime.onnx import OnnxGraph, load_graph
from sfumato_models.runtime.tensors import Floats


def calibrate(network: ResNet, photos: Iterable[Pixels]) -> dict[str, Floats]:
    graph = _loaded(float_graph(network, with_activations=True))
    names = [spec.name for spec in graph.outputs if len(spec.shape) == 4]

    def measure(photo: Pixels) -> list[Floats]:
        activations = graph.run({"pixels": photo[np.newaxis]}, names).values()
        return [_spread(values[0], values[0], values[0], axis=(1, 2)) for values in activations]

    by_name = zip(*map_on_cores(measure, photos), strict=True)
    return {
        name: _spread(*np.stack(spreads, axis=1), axis=(0,))
        for name, spreads in zip(names, by_name, strict=True)
    }


def _spread(lows: Floats, means: Floats, highs: Floats, *, axis: tuple[int, ...]) -> Floats:
    # Extremes, not percentiles: clipping costs this network far more than rounding does.
    return np.stack([lows.min(axis), means.mean(axis), highs.max(axis)])


def _loaded(model: onnx.ModelProto) -> OnnxGraph:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, GRAPH)
        onnx.save(model, path)
        return load_graph(StoredFile.at(path), "cpu")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure ResNet-50's int8 ranges.")
    parser.add_argument("photos", type=Path, help="a zip or tar of varied photos")
    parser.add_argument("--output", type=Path, default=CALIBRATION)
    arguments = parser.parse_args()

    network = read_network(hub_files(RESNET_50))
    with unpack([InputFile.from_path(arguments.photos.name, arguments.photos)]) as archive:
        files = [file for file in archive.files if looks_like_image(file.read(HEAD_BYTES))]
        ranges = calibrate(network, (read_image(file, PREPROCESSING) for file in files))
    graphs = {"float32": float_graph(network), "int8": int8_graph(network, ranges)}
    known = {
        f"known_output.{precision}": np.array(measure_known_output(_loaded(graph), PREPROCESSING))
        for precision, graph in graphs.items()
    }
    np.savez_compressed(arguments.output, allow_pickle=False, **ranges, **known)
    print(f"Measured {len(files)} photos and wrote {arguments.output}")


if __name__ == "__main__":
    main()
