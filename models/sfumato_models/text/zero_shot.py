"""Classification with no training: a text takes the label that is closest to it in meaning."""

import re
from collections.abc import Mapping, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from sfumato_models.runtime.numpy import softmax
from sfumato_models.runtime.tensors import Floats
from sfumato_models.text.encoder import TextEncoder

_TEMPERATURE = 0.05
# A bare label suits intents, and a sentence suits subjects. Their mean does well on both.
_WORDINGS = ("{}", "This is about {}.", "Topic: {}")
_LABEL_SETS_KEPT = 16
_WORD_BREAK = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])")

# Clients send the same labels with every call, and they can cost more to encode than the text.
_known: WeakKeyDictionary[TextEncoder, dict[tuple[str, ...], Floats]] = WeakKeyDictionary()


class ZeroShotClassifier:
    tensors = None

    def __init__(self, encoder: TextEncoder, descriptions: Mapping[str, str]) -> None:
        """`descriptions` says what each label means, or is empty where its name says enough."""
        self.labels: Sequence[str] = list(descriptions)
        self.provider, self.precision = encoder.provider, encoder.precision
        self._encoder = encoder
        self._meanings = _encode_once(encoder, phrases(descriptions))

    def classify_texts(self, texts: Sequence[str]) -> Floats:
        """Probabilities shaped (n_texts, n_labels)."""
        closeness = np.einsum("td,ld->tl", self._encoder.encode(texts), self._meanings)
        return softmax(closeness / _TEMPERATURE)


def phrases(descriptions: Mapping[str, str]) -> tuple[str, ...]:
    """Each label in plain words: `card_arrival` and `CardArrival` are two."""
    return tuple(
        ": ".join(filter(None, [_WORD_BREAK.sub(" ", label), description]))
        for label, description in descriptions.items()
    )


def _encode_once(encoder: TextEncoder, label_phrases: tuple[str, ...]) -> Floats:
    known = _known.setdefault(encoder, {})
    meanings = known.get(label_phrases)
    if meanings is None:
        if len(known) >= _LABEL_SETS_KEPT:
            known.clear()
        meanings = known[label_phrases] = _meanings(encoder, label_phrases)
    return meanings


def _meanings(encoder: TextEncoder, label_phrases: Sequence[str]) -> Floats:
    texts = [wording.format(phrase) for phrase in label_phrases for wording in _WORDINGS]
    sums: Floats = encoder.encode(texts).reshape(len(label_phrases), len(_WORDINGS), -1).sum(axis=1)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums
