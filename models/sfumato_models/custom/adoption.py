"""Tries a brought model once, at upload, and writes down all that serving it will need."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from sfumato_models.custom import exports
from sfumato_models.custom.description import (
    ARRAYS_NAME,
    DESCRIPTION_NAME,
    GRAPH_NAME,
    Description,
    ImageInput,
    Scores,
    read_description,
)
from sfumato_models.custom.independence import rows_are_independent
from sfumato_models.custom.network import Network
from sfumato_models.custom.pixels import as_feeds, evident_preprocessing
from sfumato_models.custom.probes import has_free_axes, probe
from sfumato_models.errors import InputError, InvalidModelError
from sfumato_models.files import ModelFiles, StoredFile, files_in
from sfumato_models.images.backbone import card_pixels
from sfumato_models.packages.manifest import MANIFEST_NAME, validated
from sfumato_models.runtime.tensors import Tensors, TensorSpec

_FREE_SIZES = (8, 64, 224)
_OUT_OF_MEMORY = ("bad_alloc", "Failed to allocate", "Unable to allocate")


def adopt(folder: Path, manifest: Mapping[str, Any]) -> ModelFiles:
    """`folder` holds a vetted model.onnx or model.npz, and `manifest` is what its owner wrote."""
    fields = dict(manifest)
    preprocessing = fields.pop("preprocessing", None)
    outline = None
    if (path := folder / GRAPH_NAME).exists():
        outline, labels = exports.make_servable(path)
        fields = {"labels": labels, "precision": exports.precision_of(outline.graph)} | fields
    description = validated(Description, fields, MANIFEST_NAME)
    files = files_in(folder)
    network = Network(files, description, "cpu")
    if preprocessing is not None:
        description = _as_image_classifier(description, preprocessing, network, outline)
    inputs, free_size = network.inputs, _try_out(network)
    del network  # the next step loads a copy, and both count towards the memory cap
    if outline is not None and description.batchable:
        batchable = free_size is not None and rows_are_independent(
            files[GRAPH_NAME], outline, inputs, free_size
        )
        description = description.model_copy(update={"batchable": batchable})
    (folder / DESCRIPTION_NAME).write_text(description.model_dump_json(), encoding="utf-8")
    return files | {DESCRIPTION_NAME: StoredFile.at(folder / DESCRIPTION_NAME)}


def adopt_again(files: ModelFiles, folder: Path) -> ModelFiles:
    """Move a downloaded version into a new folder. Its graph may have been swapped since."""
    description = read_description(files)
    folder.mkdir()
    for name in files.keys() & {GRAPH_NAME, ARRAYS_NAME}:
        files[name].path.rename(folder / name)
    return adopt(folder, description.model_dump())


def _try_out(network: Network) -> int | None:
    """A size for free axes with which the model runs, or None if only its owner can know one."""
    for free_size in _FREE_SIZES if has_free_axes(network.inputs) else _FREE_SIZES[:1]:
        try:
            network.run(probe(network.inputs, 1, free_size))
        except InputError as error:
            if any(sign in str(error) for sign in _OUT_OF_MEMORY):
                raise MemoryError from error
        else:
            return free_size
    return None


def _as_image_classifier(
    description: Description, preprocessing: Any, network: Network, outline: onnx.ModelProto | None
) -> Description:
    if len(description.labels) < 2:
        raise InvalidModelError(
            f'An image classifier needs two or more "labels" in {MANIFEST_NAME}.'
        )
    if len(network.inputs) != 1 or not network.inputs[0].shape:
        raise InvalidModelError("An image classifier must have one input, of a declared shape.")
    (spec,) = network.inputs
    if isinstance(preprocessing, dict):
        preprocessing = evident_preprocessing(spec) | preprocessing
    image = validated(ImageInput, preprocessing, f"The preprocessing in {MANIFEST_NAME}")
    trials = _try_images(network, image, spec)
    output = _scores_output(description, trials)
    if outline is None:
        last_step: str = description.layers[-1].activation
    else:
        last = exports.producer(outline.graph, output)
        last_step = last.op_type if last else ""
    scores = description.scores or _kind_of_scores(trials[output], last_step)
    return description.model_copy(
        update={"preprocessing": image, "output": output, "scores": scores}
    )


def _try_images(network: Network, image: ImageInput, spec: TensorSpec) -> Tensors:
    """Each output that has values for every image, with shape (n_images, n_values)."""
    card = card_pixels(image)
    rows = max(1, spec.shape[0])
    runs = [network.run(as_feeds(pixels, image, spec)) for pixels in (card, ~card, card // 8)]
    return {
        name: np.stack([run[name].reshape(rows, -1)[0] for run in runs])
        for name, first in runs[0].items()
        if first.size
        and first.size % rows == 0
        and {run[name].shape for run in runs} == {first.shape}
    }


def _scores_output(description: Description, trials: Tensors) -> str:
    count = len(description.labels)
    fitting = [
        name
        for name, values in trials.items()
        if description.output in (None, name)
        and values.dtype.kind == "f"
        and values.shape[1] in ((1, 2) if count == 2 else (count,))
    ]
    if len(fitting) == 1:
        return fitting[0]
    found = ", ".join(f"{name!r} has {row.shape[1]} {row.dtype}" for name, row in trials.items())
    advice = 'Name one as "output"' if fitting else 'Check "labels" and "output"'
    raise InvalidModelError(
        f"One output must have a floating-point score for each of the {count} labels, but {found}. "
        f"{advice} in {MANIFEST_NAME}."
    )


def _kind_of_scores(scores: NDArray[Any], last_step: str) -> Scores:
    """Quantised probabilities do not add up, and nor do those of independent labels."""
    add_up = (scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01)
    squashed = last_step.lower().removeprefix("qlinear") in ("sigmoid", "softmax")
    return "probabilities" if add_up or squashed else "logits"
