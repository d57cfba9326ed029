"""Labels and splits as people write them down: in the names of folders."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sfumato_models.errors import InputError
from sfumato_models.inputs.archives import Unpacked
from sfumato_models.inputs.file import InputFile, Skipped, is_hidden
from sfumato_models.inputs.images import HEAD_BYTES, looks_like_image

Kind = Literal["images", "texts"]
Part = Literal["training", "validation", "test"]
PARTS: tuple[Part, ...] = ("training", "validation", "test")

_Folder = tuple[str, ...]
_Place = tuple[str, Part | None]

_PART_NAME = re.compile(
    r"(?:(?P<training>train|training)|(?P<validation>val|valid|validation|dev)"
    r"|(?P<test>test|testing|eval|evaluation))(?:[ _-]?(?:set|data|images))?",
    re.IGNORECASE,
)
_LETTERS = re.compile(r"[^\W\d_]+")
_TO_PREDICT = re.compile(
    r"(?:.*[ _-])?(?:pred|predict|predictions?|unlabell?ed|unsorted|test[ _-]?\d+)", re.IGNORECASE
)
# What people, cameras and photo managers call a folder without saying what is in it.
_CONTAINER = re.compile(
    r"images?|imgs?|photos?|pictures|pics|jpe?g|png|data|files|docs|txt"
    r"|dcim|[1-9]\d\d[a-z_]{5}|(?:19|20)\d\d(?:[ ._-]\d\d){0,2}",
    re.IGNORECASE,
)
_MOST_STRAYS_BESIDE_A_LABEL = 2


@dataclass(frozen=True, slots=True)
class LabelledFile:
    file: InputFile
    label: str
    part: Part | None
    """Which of the dataset's own split folders holds it, if any does."""


def read_folders(unpacked: Unpacked, kind: Kind) -> tuple[list[LabelledFile], list[Skipped]]:
    """The labelled images or `.txt` documents of a dataset, and all that is left out."""
    files, other_kinds = pick_files(unpacked, kind)
    labelled, unlabelled = label_files(files)
    return labelled, unlabelled + other_kinds


def label_files(files: Sequence[InputFile]) -> tuple[list[LabelledFile], list[Skipped]]:
    """Label files of one kind by their folders, and say which have no label.

    The layouts are `label/file`, `split/label/file` and `label/split/file`, each inside any
    wrapping folders. Names that differ only in case are one label, spelt the commonest way.
    """
    folders = [tuple(filter(str.strip, file.name.split("/")[:-1])) for file in files]
    places = _places(Counter(folders))
    spelling = spellings(places[folder][0] for folder in folders if folder in places)
    labelled, skipped = [], []
    for file, folder in zip(files, folders, strict=True):
        if folder in places:
            label, part = places[folder]
            labelled.append(LabelledFile(file, spelling[label_key(label)], part))
        else:
            skipped.append(Skipped(file.name, "not in a label folder"))
    return labelled, skipped


def label_key(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip().casefold()


def spellings(labels: Iterable[str]) -> dict[str, str]:
    """The commonest spelling of each label, by `label_key`."""
    counts = Counter(label.strip() for label in labels)
    rarest_first = sorted(counts, key=lambda label: (counts[label], label))
    return {label_key(label): label for label in rarest_first}


def pick_files(unpacked: Unpacked, kind: Kind) -> tuple[list[InputFile], list[Skipped]]:
    """The files of one kind, and why the others are left out. Only their heads are read."""
    picked, skipped = [], list(unpacked.skipped)
    for file in unpacked.files:
        if reason := _fault(file, kind):
            skipped.append(Skipped(file.name, reason))
        else:
            picked.append(file)
    return picked, skipped


def _fault(file: InputFile, kind: Kind) -> str | None:
    if is_hidden(file.name):
        return "hidden"
    if file.size == 0:
        return "empty"
    if kind == "texts":
        return None if file.name.lower().endswith(".txt") else "not a .txt file"
    try:
        return None if looks_like_image(file.read(HEAD_BYTES)) else "not an image"
    except InputError:
        return "damaged in its archive"


def _part(name: str) -> Part | None:
    match = _PART_NAME.fullmatch(name.strip())
    return next((part for part in PARTS if match and match[part]), None)


def _places(counts: Counter[_Folder]) -> dict[_Folder, _Place]:
    """The label and split of each folder that holds files and has a label.

    Names that seem to be labels but cannot be, as in `cat/images` and `dog/images`, are passed
    over if that leaves labels to tell apart.
    """
    plain = _plain_split_names({name for folder in counts for name in folder})
    paths = {folder: tuple(plain.get(name, name) for name in folder) for folder in counts}
    first = places = _read_as(paths, counts)
    while idle := _idle_names(places, paths):
        paths = {
            folder: tuple(name for name in path if label_key(name) not in idle)
            for folder, path in paths.items()
        }
        places = _read_as(paths, counts)
    return places if len(_labels(places)) > 1 else first


def _plain_split_names(names: Iterable[str]) -> dict[str, str]:
    """`seg_train` and `seg_test` are splits, and so are `1_train` and `2_test`: they pair up.

    `freight_train` alone is a label.
    """
    alike: defaultdict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for name in names:
        words = _LETTERS.findall(name.casefold())
        if part := next(filter(None, map(_part, words)), None):
            alike[tuple(word for word in words if not _part(word))][name] = part
    return {
        name: part
        for parts in alike.values()
        if {"training"} < set(parts.values())
        for name, part in parts.items()
        if not _part(name)
    }


def _labels(places: dict[_Folder, _Place]) -> set[str]:
    return {label_key(label) for label, _ in places.values()}


def _idle_names(places: dict[_Folder, _Place], paths: dict[_Folder, _Folder]) -> set[str]:
    """All the labels if they are mere containers, or the only one if it wraps other folders."""
    labels = _labels(places)
    wraps = len(labels) == 1 and all(
        label_key(paths[folder][-1]) not in labels for folder in places
    )
    return labels if wraps or all(map(_CONTAINER.fullmatch, labels)) else set()


def _read_as(paths: dict[_Folder, _Folder], counts: Counter[_Folder]) -> dict[_Folder, _Place]:
    """Each folder's place, had it the path given for it."""
    merged: Counter[_Folder] = Counter()
    for folder, path in paths.items():
        merged[path] += counts[folder]
    places = _read_layout(merged)
    return {folder: places[path] for folder, path in paths.items() if path in places}


def _read_layout(counts: Counter[_Folder]) -> dict[_Folder, _Place]:
    places = {folder: place for folder in counts if (place := _below_split(folder))}
    rest = [folder for folder in counts if folder and folder not in places]
    if trained := {label_key(label) for label, part in places.values() if part == "training"}:
        rest = [
            folder
            for folder in rest
            if _part(folder[-1]) or not _is_to_predict(folder[-1], trained)
        ]
        places = {
            folder: (label, part)
            for folder, (label, part) in places.items()
            if not _is_to_predict(label, trained)
        }
    split_names = _split_names(rest, places)
    bare_splits = {folder for folder in rest if label_key(folder[-1]) in split_names}
    if not places and _is_label_then_split(bare_splits):
        places = {folder: (folder[-2], _part(folder[-1])) for folder in bare_splits}
    wrappers = _wrappers(counts)
    unsplit = {folder for folder in rest if folder not in bare_splits and folder not in wrappers}
    for folder in unsplit:
        outermost = next(above for above in _lineage(folder) if above in unsplit)
        places[folder] = (outermost[-1], None)
    return places


def _is_to_predict(name: str, trained: set[str]) -> bool:
    """Files without labels come in folders such as `prediction`, `test/test` or `val/images`."""
    says_nothing = _TO_PREDICT.fullmatch(name) or _CONTAINER.fullmatch(name) or _part(name)
    return bool(says_nothing) and label_key(name) not in trained


def _below_split(folder: _Folder) -> _Place | None:
    # From the inside out, since a wrapping folder may be called `test` too.
    for depth in reversed(range(len(folder) - 1)):
        if part := _part(folder[depth]):
            return folder[depth + 1], part
    return None


def _split_names(folders: Sequence[_Folder], places: dict[_Folder, _Place]) -> set[str]:
    """The innermost names that mean a split. Beside `bus`, a folder `train` is a label."""
    beside_labels = {folder[:-1] for folder in folders if not _part(folder[-1])}
    labels = {label_key(folder[-1]) for folder in folders if folder[:-1] in beside_labels}
    labels |= _labels(places)
    return {label_key(folder[-1]) for folder in folders if _part(folder[-1])} - labels


def _is_label_then_split(folders: set[_Folder]) -> bool:
    parents = {folder[:-1] for folder in folders}
    return len(parents) > 1 and () not in parents


def _wrappers(counts: Counter[_Folder]) -> set[_Folder]:
    """Folders whose own files are strays beside the label folders inside them.

    One that stands beside a label folder is a label too, unless it has only a cover or a logo.
    """
    inside: defaultdict[_Folder, list[int]] = defaultdict(list)
    for folder, count in counts.items():
        for above in _lineage(folder[:-1]):
            inside[above].append(count)
    hold_labels = {folder[:-1] for folder in counts if folder and folder not in inside}
    return {
        folder
        for folder, sizes in inside.items()
        if len(sizes) > 1
        and counts[folder] < sum(sizes)
        and (counts[folder] <= _MOST_STRAYS_BESIDE_A_LABEL or folder[:-1] not in hold_labels)
    }


def _lineage(folder: _Folder) -> list[_Folder]:
    return [folder[:depth] for depth in range(1, len(folder) + 1)]
