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
    "a container inside each label": {
        "cat/images/1": ("cat", None),
        "dog/DCIM/100APPLE/1": ("dog", None),
        "dog/2024-05-01/2": ("dog", None),
    },
    "labels that look like containers": {
        "coins/1999/1": ("1999", None),
        "coins/2001/1": ("2001", None),
    },
    "one label in two appends": {"march/cat/1": ("cat", None), "april/cat/2": ("cat", None)},
    "a wrapping folder inside the splits": {
        "train/pets/cat/1": ("cat", "training"),
        "test/pets/dog/1": ("dog", "test"),
    },
    "split names that pair up, and photos to predict": {
        "seg_train/seg_train/sea/1": ("sea", "training"),
        "seg_test/seg_test/forest/1": ("forest", "test"),
        "seg_pred/seg_pred/1": None,
    },
    "labels that end like splits": {
        "freight_train/1": ("freight_train", None),
        "crash_test/1": ("crash_test", None),
    },
    "an evaluation folder": {"train/cat/1": ("cat", "training"), "eval/cat/2": ("cat", "test")},
    "a label with more photos in its folders than in itself": {
        **{f"cat/{sub}{n}": ("cat", None) for sub in ("", "old/", "new/") for n in range(3)},
        "dog/1": ("dog", None),
    },
    "unlabelled photos one folder down": {
        "train/cat/1": ("cat", "training"),
        "val/images/1": None,
        "test/test/1": None,
    },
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
