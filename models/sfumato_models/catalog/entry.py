"""What the catalog knows about one pretrained model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sfumato_models.runtime.onnx import Device


@dataclass(frozen=True)
class Recipe:
    """One version. Clients store vectors, so a change to what it answers is a new version."""

    precision: str
    build: Callable[[Mapping[str, Path], Path], None]
    """Takes the verified hub files by name, and writes the model's files into a folder."""


@dataclass(frozen=True)
class Pretrained:
    name: str
    task: str
    description: str
    licence: str
    repository: str
    revision: str
    sha256: Mapping[str, str]
    """The hash of each hub file that a recipe reads."""
    versions: Mapping[int, Recipe]
    first_default: Mapping[Device, int]
    """The default version of an installation that begins on each device."""
