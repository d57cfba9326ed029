"""The float graphs against `transformers`, on the same input."""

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


def theirs(name, kind):
    import transformers

    entry = CATALOG[name]
    loaded = getattr(transformers, kind).from_pretrained(entry.repository, revision=entry.revision)
    return loaded if kind == "AutoTokenizer" else loaded.requires_grad_(False)


def tokens(name):
    return theirs(name, "AutoTokenizer")(TEXTS, padding=True, return_tensors="pt")


@pytest.mark.parametrize("name", ["minilm-en", "minilm-multilingual"])
def test_text_vectors(name, pretrained):
    batch = tokens(name)
    states = theirs(name, "AutoModel")(**batch).last_hidden_state
    total = (states * batch["attention_mask"][..., None]).sum(1)
    expected = total / total.norm(dim=1, keepdim=True)
    np.testing.assert_allclose(ours(name, pretrained).encode(TEXTS), expected.numpy(), atol=3e-4)


def test_sentiment(pretrained):
    model = theirs("sentiment-en", "AutoModelForSequenceClassification")
    expected = model(**tokens("sentiment-en")).logits.softmax(1).numpy()
    found = ours("sentiment-en", pretrained).classify_texts(TEXTS)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_image_vectors(pretrained):
    import torch

    backbone = ours("dinov2-small", pretrained)
    files = [InputFile.from_bytes("photo", data) for data in (FLOWER, TEMPLE)]
    pixels = np.stack([read_image(file, backbone.preprocessing) for file in files])
    normalised = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(normalised, dtype=torch.float32).permute(0, 3, 1, 2)
    states = theirs("dinov2-small", "AutoModel")(batch).last_hidden_state
    expected = torch.cat([states[:, 0], states[:, 1:].mean(1)], dim=1)
    np.testing.assert_allclose(backbone.vectors(pixels), expected.numpy(), atol=1e-3)
