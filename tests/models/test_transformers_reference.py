"""The float graphs against `transformers`, on the same input."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from sfumato_models.catalog import CATALOG
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import read_image
from sfumato_models.tasks import load_model
from tests.samples import FLOWER, TEMPLE

pytestmark = pytest.mark.reference

TEXTS = ["", "Where is my card?", "Größe und Farbe stimmen nicht. 谢谢!", "It broke again. " * 20]


def ours(name, pretrained):
    return load_model(CATALOG[name].task, pretrained(name, 1), "cpu")


@pytest.fixture
def theirs(tmp_path):
    def run(function, name, inputs):
        entry, paths = CATALOG[name], (tmp_path / "input.npy", tmp_path / "output.npy")
        np.save(paths[0], inputs)
        python = os.environ.get("REFERENCE_PYTHON", sys.executable)
        script = Path(__file__).with_name("run_transformers.py")
        subprocess.check_call([python, script, function, entry.repository, entry.revision, *paths])
        return np.load(paths[1])

    return run


@pytest.mark.parametrize("name", ["minilm-en", "minilm-multilingual"])
def test_text_vectors(name, pretrained, theirs):
    found = ours(name, pretrained).encode(TEXTS)
    np.testing.assert_allclose(found, theirs("text_vectors", name, TEXTS), atol=3e-4)


def test_sentiment(pretrained, theirs):
    found = ours("sentiment-en", pretrained).classify_texts(TEXTS)
    np.testing.assert_allclose(found, theirs("text_classes", "sentiment-en", TEXTS), atol=1e-3)


def test_image_vectors(pretrained, theirs):
    backbone = ours("dinov2-small", pretrained)
    files = [InputFile.from_bytes("photo", data) for data in (FLOWER, TEMPLE)]
    pixels = np.stack([read_image(file, backbone.preprocessing) for file in files])
    expected = theirs("image_vectors", "dinov2-small", pixels)
    np.testing.assert_allclose(backbone.vectors(pixels), expected, atol=1e-3)
