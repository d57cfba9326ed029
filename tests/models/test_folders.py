import pytest

from sfumato_models.inputs.file import InputFile, Skipped
from sfumato_models.inputs.folders import label_files

LAYOUTS = {
    "label folders": {"cat/1": ("cat", None), "dog/1": ("dog", None)},
    "a wrapping folder for each append": {
        "march/cat/1": ("cat", None),
        "april/pets/dog/1": ("dog", None),
        "dog/2": ("dog", None),
    },
    "split folders in any spelling": {
        "pets/Train/cat/1": ("cat", "training"),
        "pets/training_set/cat/2": ("cat", "training"),
        "pets/VAL/cat/3": ("cat", "validation"),
        "pets/valid/cat/4": ("cat", "validation"),
        "pets/Testing/cat/5": ("cat", "test"),
    },
    "splits inside labels": {
        "cat/train/1": ("cat", "training"),
        "cat/test/2": ("cat", "test"),
        "dog/train/1": ("dog", "training"),
    },
    "a wrapping folder called test": {
        "test/train/cat/1": ("cat", "training"),
        "test/val/cat/2": ("cat", "validation"),
    },
    "a class called train": {
        "vehicles/bus/1": ("bus", None),
        "vehicles/train/1": ("train", None),
        "more/train/2": ("train", None),
    },
    "a class called valid inside splits": {
        "train/valid/1": ("valid", "training"),
        "test/invalid/1": ("invalid", "test"),
    },
    "folders inside a label": {
        "cat/1": ("cat", None),
        "cat/blurry/2": ("cat", None),
        "train/dog/images/1": ("dog", "training"),
    },
    "labels that differ in case": {
        "Cat/1": ("cat", None),
        "cat/2": ("cat", None),
        "more/cat /3": ("cat", None),
    },
    "strays beside the labels": {
        "cover": None,
        "pets/logo": None,
        "pets/cat/1": ("cat", None),
        "pets/dog/1": ("dog", None),
    },
    "an unlabelled test folder": {"train/cat/1": ("cat", "training"), "test/1": None},
    "splits without labels": {"pets/train/1": None, "pets/test/1": None},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_labels_and_splits_come_from_folders(layout):
    labelled, skipped = label_files([InputFile.from_bytes(name, b"x") for name in layout])
    assert {item.file.name: (item.label, item.part) for item in labelled} == {
        name: place for name, place in layout.items() if place
    }
    assert skipped == [
        Skipped(name, "not in a label folder") for name, place in layout.items() if not place
    ]
