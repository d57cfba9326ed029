"""What must be known about a brought model besides its weights.

A user writes the part that only they know. The rest is filled in at upload, and the whole is
stored with the version, so that no later release has to guess it again.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.inputs.images import Preprocessing
from sfumato_models.packages.manifest import json_object, validated
from sfumato_models.runtime.numpy import Layer

DESCRIPTION_NAME = "model.json"
GRAPH_NAME = "model.onnx"
ARRAYS_NAME = "model.npz"

Scores = Literal["logits", "probabilities"]
Label = Annotated[str, StringConstraints(strip_whitespace=True)]
Positive = Annotated[float, Field(gt=0)]


class ImageInput(Preprocessing):
    """After resizing, each value from 0 to 255 becomes `(value * scale - mean) / std`."""

    model_config = ConfigDict(allow_inf_nan=False)

    channels: Literal["rgb", "bgr", "grey"]
    layout: Literal["nchw", "nhwc"]
    scale: Positive
    mean: float | list[float] = 0.0
    std: Positive | list[Positive] = 1.0

    @property
    def depth(self) -> int:
        return 1 if self.channels == "grey" else 3

    @model_validator(mode="after")
    def _one_value_a_channel(self) -> Self:
        for values in (self.mean, self.std):
            if isinstance(values, list) and len(values) not in (1, self.depth):
                raise ValueError(f"mean and std take one number, or {self.depth} in a list")
        return self


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    labels: list[Label] = Field([], description="In the order of the model's scores.")
    preprocessing: ImageInput | None = Field(None, description="Makes it an image classifier.")
    layers: list[Layer] = Field([], description="How the arrays of an .npz make a network.")
    output: str | None = Field(None, description="The output that holds the scores.")
    scores: Scores | None = None
    batchable: bool = Field(True, description="Whether calls may share a batch.")
    precision: str = "float32"


def read_description(files: ModelFiles) -> Description:
    if DESCRIPTION_NAME not in files:
        raise InvalidModelError(f"A custom model needs {DESCRIPTION_NAME}.")
    fields = json_object(files[DESCRIPTION_NAME].path.read_bytes(), DESCRIPTION_NAME)
    return validated(Description, fields, DESCRIPTION_NAME)
