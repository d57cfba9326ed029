"""The contract between a task and the lifecycle."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from sfumato_models.dataset import Dataset, DatasetSummary
from sfumato_models.feedback.corrections import Correction
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import TensorModel

ColumnName = Annotated[str, Field(json_schema_extra={"format": "column"})]
"""An option that names a column of the dataset, so that a form can offer a list of them."""


class Model(Protocol):
    """A loaded, warm model that many threads may call. Each task adds its own verbs."""

    @property
    def provider(self) -> str:
        """What executes it: an ONNX Runtime provider, or `numpy`."""

    @property
    def precision(self) -> str: ...

    @property
    def tensors(self) -> TensorModel | None:
        """The same model as tensors in and out, where it has such a form."""


class TaskOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**32, description="The same data and seed give the same model.")


@dataclass(frozen=True)
class TrainingContext:
    """What a job lends to a task. Whatever the task logs at INFO goes to the job's log."""

    output_dir: Path
    """An empty folder for the new model's own files."""
    cache_dir: Path
    """Outlives the job, is shared with other jobs, and may be deleted between them."""
    device: Device
    pretrained: Callable[[str], ModelFiles]
    """The files of a pretrained model, in this installation's default version."""
    progress: Callable[[float, str], None]
    """Takes the share of the job's time that has passed, from 0 to 1, and what is going on."""
    incumbent: ModelFiles | None = None
    """The default version that the new one would displace."""
    corrections: Sequence[Correction] = ()
    """The feedback to learn beside the dataset, the oldest first."""
    applied_model: Callable[[], Model] | None = None
    """Loads the version that a `ResultTask` applies, if its job names one."""


@dataclass(frozen=True)
class Trained:
    files: ModelFiles
    metrics: Mapping[str, float]
    """The few figures by which versions are compared."""
    report: Mapping[str, Any]
    """Plain JSON values."""
    worse_than_incumbent: str | None = None
    """When the incumbent is clearly better on this job's test data, a sentence that says so."""


OptionsT = TypeVar("OptionsT", bound=TaskOptions)


@dataclass(frozen=True)
class Task(Generic[OptionsT]):
    """`check` runs in the server at submission, so its module leaves heavy imports to `train`."""

    options: type[OptionsT]
    check: Callable[[DatasetSummary, OptionsT], None]
    train: Callable[[Dataset, OptionsT, TrainingContext], Trained]
    dataset_kind: Literal["images", "texts", "tables"] = "tables"


@dataclass(frozen=True)
class Result:
    path: Path
    """A file in the context's `output_dir`. Users download it under its name."""
    metrics: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class ResultTask(Generic[OptionsT]):
    """A job that makes a file, and no version. `check` runs in the server, as a `Task`'s does."""

    options: type[OptionsT]
    check: Callable[[DatasetSummary, OptionsT], None]
    run: Callable[[Dataset, OptionsT, TrainingContext], Result]
