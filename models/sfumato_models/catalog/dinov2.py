"""The smallest DINOv2, whose vectors suit search and retraining."""

from collections.abc import Mapping
from pathlib import Path

from sfumato_models.catalog.entry import Pretrained, Recipe

_SIZE = 224


def _build(sources: Mapping[str, Path], folder: Path) -> None:
    import onnx
    from safetensors.numpy import load_file

    from sfumato_models.graphs.vit import dinov2
    from sfumato_models.images.backbone import GRAPH, write_config
    from sfumato_models.inputs.images import Preprocessing

    onnx.save(dinov2(load_file(sources["model.safetensors"]), size=_SIZE, heads=6), folder / GRAPH)
    preprocessing = Preprocessing(width=_SIZE, height=_SIZE, crop_fraction=_SIZE / 256)
    write_config(folder, preprocessing=preprocessing, precision="float32")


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
    versions={1: Recipe("float32", _build)},
    first_default={"cpu": 1, "cuda": 1},
)
