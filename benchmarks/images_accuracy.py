"""How much the int8 ResNet-50 gives up against the float one, in labels and in search."""

import csv

import numpy as np

from benchmarks.common import command_line
from sfumato.settings import Settings
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.catalog.resnet import RESNET_50
from sfumato_models.images.backbone import ImageBackbone
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.file import InputFile
from sfumato_models.runtime.cores import map_on_cores


def answers(verb, archive_path, folder=""):
    """The names of an archive's photos, and a row of `verb`'s answer for each."""
    with unpack([InputFile.from_path(archive_path.name, archive_path)]) as archive:
        files = [file for file in archive.files if file.name.startswith(folder)]
        rows = list(map_on_cores(lambda file: verb([file])[0], files))
    return [file.name for file in files], np.stack(rows)


def measure(model, data):
    """Prints the model's own figures, and returns its best labels and its unit vectors."""
    with (data / "imagenet-val-labels.csv").open() as stream:
        classes = {row["file"]: int(row["class_index"]) for row in csv.DictReader(stream)}
    names, scores = answers(model.classify, data / "imagenet-val.zip")
    best = np.argsort(-scores)[:, :5]
    hits = best == np.array([[classes[name]] for name in names])

    names, vectors = answers(model.features, data / "trashnet.zip", "test/")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    kinds = np.array([name.split("/")[1] for name in names])
    nearest = np.argsort(-vectors @ vectors.T)[:, 1:6]
    print(
        f"{model.precision}:",
        f"ImageNet top-1 {hits[:, 0].mean():.1%}, top-5 {hits.any(1).mean():.1%};",
        f"TrashNet precision at 5 {(kinds[nearest] == kinds[:, None]).mean():.1%}",
        flush=True,
    )
    return best[:, 0], vectors


def main():
    data = command_line(__doc__).parse_args().data
    cache_dir = Settings().cache_dir
    (labels, vectors), (int8_labels, int8_vectors) = (
        measure(ImageBackbone(pretrained_files(RESNET_50, version, cache_dir), "cpu"), data)
        for version in (1, 2)
    )
    cosine = (vectors * int8_vectors).sum(1).mean()
    print(f"same best label {(labels == int8_labels).mean():.1%}; mean cosine {cosine:.3f}")


if __name__ == "__main__":
    main()
