"""Runs one model in `transformers`. The reference tests start it in an environment of its own."""

import sys

import numpy as np
import torch
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer


def text_vectors(texts, **source):
    batch = _tokens(texts, source)
    states = AutoModel.from_pretrained(**source)(**batch).last_hidden_state
    total = (states * batch["attention_mask"][..., None]).sum(1)
    return total / total.norm(dim=1, keepdim=True)


def text_classes(texts, **source):
    model = AutoModelForSequenceClassification.from_pretrained(**source)
    return model(**_tokens(texts, source)).logits.softmax(1)


def image_vectors(pixels, **source):
    normalised = (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(normalised, dtype=torch.float32).permute(0, 3, 1, 2)
    states = AutoModel.from_pretrained(**source)(batch).last_hidden_state
    return torch.cat([states[:, 0], states[:, 1:].mean(1)], dim=1)


def _tokens(texts, source):
    tokenizer = AutoTokenizer.from_pretrained(**source)
    return tokenizer(texts.tolist(), padding=True, return_tensors="pt")


if __name__ == "__main__":
    function, repository, revision, input_path, output_path = sys.argv[1:]
    with torch.inference_mode():
        output = globals()[function](
            np.load(input_path), pretrained_model_name_or_path=repository, revision=revision
        )
    np.save(output_path, output.numpy())
