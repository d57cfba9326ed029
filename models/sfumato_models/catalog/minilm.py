"""The MiniLM sentence encoders (Reimers and Gurevych 2019; Wang et al. 2020)."""

import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sfumato_models.catalog.entry import Pretrained
from sfumato_models.catalog.precisions import Precision, in_both_precisions


def _build(
    sources: Mapping[str, Path], folder: Path, precision: Precision, **settings: Any
) -> None:
    import onnx
    from safetensors.numpy import load_file

    from sfumato_models.graphs.bert import sentence_encoder
    from sfumato_models.text.network import GRAPH, TOKENIZER, TextSettings

    weights = load_file(sources["model.safetensors"])
    onnx.save(sentence_encoder(weights, heads=12, precision=precision), folder / GRAPH)
    shutil.copyfile(sources["tokenizer.json"], folder / TOKENIZER)
    TextSettings(precision=precision, **settings).save(folder)


MINILM_EN = Pretrained(
    name="minilm-en",
    task="text-encoder",
    description="Vectors of 384 values for English text.",
    licence="Apache-2.0",
    repository="sentence-transformers/all-MiniLM-L6-v2",
    revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    sha256={
        "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
        "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
    },
    versions=in_both_precisions(
        partial(
            _build,
            window=256,
            start_id=101,
            end_id=102,
            known_output=[-0.015, 0.022, 0.043, -0.038, 0.036, 0.043, -0.018, -0.004],
        )
    ),
    first_default={"cpu": 2, "cuda": 1},
)

MINILM_MULTILINGUAL = Pretrained(
    name="minilm-multilingual",
    task="text-encoder",
    description="Vectors of 384 values for text in about 50 languages, comparable across them.",
    licence="Apache-2.0",
    repository="sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    revision="e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    sha256={
        "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
        "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
    },
    versions=in_both_precisions(
        partial(
            _build,
            window=128,
            start_id=0,
            end_id=2,
            known_output=[0.015, -0.017, -0.03, -0.04, 0.043, -0.01, 0.03, -0.071],
        )
    ),
    first_default={"cpu": 2, "cuda": 1},
)
