"""The smallest DINOv2, whose vectors suit search and retraining."""

from collections.abc import Mapping
from pathlib import Path

from sfumato_models.catalog.entry import Pretrained
from sfumato_models.catalog.precisions import Precision, in_both_precisions
from sfumato_models.files import StoredFile
from sfumato_models.runtime.onnx import load_graph

_SIZE = 224


def _build(sources: Mapping[str, Path], folder: Path, precision: Precision) -> None:
    import onnx
    from safetensors.numpy import load_file

    from sfumato_models.graphs.vit import dinov2
    from sfumato_models.images.backbone import GRAPH, measure_known_output, write_config
    from sfumato_models.inputs.images import Preprocessing

    weights = load_file(sources["model.safetensors"])
    preprocessing = Preprocessing(width=_SIZE, height=_SIZE, crop_fraction=_SIZE / 256)
    onnx.save(dinov2(weights, size=_SIZE, heads=6, precision="float32"), folder / GRAPH)
    # The float graph says what is right, so a CPU that is wrong in 8 bits cannot vouch for itself.
    known_output = measure_known_output(
        load_graph(StoredFile.at(folder / GRAPH), "cpu"), preprocessing
    )
    if precision != "float32":
        onnx.save(dinov2(weights, size=_SIZE, heads=6, precision=precision), folder / GRAPH)
    write_config(
        folder, preprocessing=preprocessing, precision=precision, known_output=known_output
    )


DINOV2_SMALL = Pretrained(
    name="dinov2-small",
    task="image-backbone",
    description="Image vectors of 768 values, for search and retraining.",
    licence="Apache-2.0",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256={
        "model.safetensors": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
    },
    versions=in_both_precisions(_build),
    first_default={"cpu": 2, "cuda": 1},
)
