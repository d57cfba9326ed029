"""What depends on a collection's languages: which words say nothing, and which are one word."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse

import numpy as np
import Stemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from stop_words import safe_get_stop_words

from sfumato_models.text.language import detect_language
from sfumato_models.topics.words import count_words

_SAMPLED_TEXTS = 60
_EXCERPT_LENGTH = 200
_MIN_CONFIDENCE = 0.9
_MIN_SHARE = 0.03
# On scikit-learn's list, yet the very subject of many a ticket.
_ENGLISH_SUBJECTS = {"amount", "bill", "call", "empty", "fire", "interest", "name", "system"}
# The package's short German list lacks these, though their English equals are stop words.
_MORE_GERMAN = (
    "ab allerdings außer außerdem beide beiden beim bereits bisher bitte dabei dafür danach darauf "
    "darf davon dürfen erst etwa ganz gar geht gibt hätte hätten immer jedoch konnte konnten "
    "könnten leider mal mehr mehrere möchte möchten mussten nie oft schon sei seien seit sogar "
    "sollten trotz viele vielen wäre wären wegen worden wurde wurden zudem"
)
# A pair of characters with hiragana or a Chinese particle in it is grammar, or spans two words.
_PARTICLE = re.compile("[\u3041-\u3096的了是我你他她们們这這那很也吗嗎呢吧]")
_STOP_LIST_CODES = {"no": "nb", "nn": "nb"}


def languages_of(texts: Sequence[str]) -> list[str]:
    """The main language, then others that a few percent of the texts are clearly written in."""
    sample = np.random.default_rng(0).permutation(len(texts))[:_SAMPLED_TEXTS]
    excerpts = [texts[index].strip()[:_EXCERPT_LENGTH] for index in sample]
    clear = Counter(
        language.code
        for language in map(detect_language, excerpts)
        if language.confidence >= _MIN_CONFIDENCE
    )
    common = [code for code, count in clear.most_common() if count >= _MIN_SHARE * len(excerpts)]
    if clear.total() > len(excerpts) / 2 and common:
        return common
    # Texts too short to tell one by one are mostly clear together. If not, a guess would do harm:
    # "car" is a stop word in French.
    together = detect_language(" ".join(excerpts))
    if together.confidence >= _MIN_CONFIDENCE:
        return list(dict.fromkeys([together.code, *common]))
    return common or ["en"]


def stems_of(words: Sequence[str], languages: Sequence[str]) -> list[str | None]:
    """Each word's stem in the main language, or None for a stop word of any of the languages."""
    stop_words = frozenset[str]().union(*map(_stop_words, languages))
    cores = [
        without_clitics(word) if "'" in word and word not in stop_words else word for word in words
    ]
    try:
        stems = Stemmer.Stemmer(languages[0], maxCacheSize=0).stemWords(cores)
    except KeyError:  # Snowball has no rules for this language
        stems = cores
    grammar = stop_words.union(filter(_PARTICLE.search, filterfalse(str.isascii, cores)))
    return [
        None if core in grammar or len(core) < 2 else stem
        for core, stem in zip(cores, stems, strict=True)
    ]


def without_clitics(word: str) -> str:
    """`customer` for `customer's`, and `imprimante` for `l'imprimante`."""
    return max(word.split("'"), key=len) if "'" in word else word


@cache
def _stop_words(language: str) -> frozenset[str]:
    listed = safe_get_stop_words(_STOP_LIST_CODES.get(language, language))
    if language == "de":
        listed = [*listed, *_MORE_GERMAN.split()]
    if language == "en":
        # That package's English list also holds `computer`, `order` and `problem`.
        contractions = [word for word in listed if "'" in word]
        negations = [word for word in contractions if word.endswith("n't")]
        listed = [
            *(ENGLISH_STOP_WORDS - _ENGLISH_SUBJECTS),
            *contractions,
            *(word.replace("'", "") for word in negations),
            *(word.removesuffix("n't") for word in negations),
        ]
    return frozenset(count_words(word for word in listed if " " not in word).words)
