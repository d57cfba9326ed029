"""What an operator can lay over a trained classifier: keyword rules, and classes to leave out."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from pydantic import BaseModel, ConfigDict, Field

from sfumato_models.inputs.column_names import match_name
from sfumato_models.inputs.folders import label_key, spellings
from sfumato_models.labels import ScoredLabel, best_labels
from sfumato_models.runtime.tensors import Floats

_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\U0010ffff]"  # of the scripts that put spaces between words
_WORD_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"


class KeywordRule(BaseModel):
    """Any of the words or phrases in `text`, in any of `columns`, makes the answer `value`."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True, str_min_length=1
    )

    columns: list[str] = Field(min_length=1, examples=[["body"]])
    text: list[str] = Field(min_length=1, max_length=1000, examples=[["urgent"]])
    value: str = Field(examples=["1"])

    def matches(self, ticket: Mapping[str, str]) -> bool:
        names = (match_name(column, ticket) for column in self.columns)
        return any(self._pattern.search(ticket[name].casefold()) for name in names if name)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        phrases = (r"\s+".join(map(re.escape, text.casefold().split())) for text in self.text)
        return re.compile(f"{_WORD_EDGE}(?:{'|'.join(phrases)}){_WORD_EDGE}")


def overridden_labels(
    labels: Sequence[str],
    probabilities: Floats,
    top_k: int,
    *,
    ticket: Mapping[str, str],
    rules: Sequence[KeywordRule] = (),
    disabled: Collection[str] = (),
) -> list[ScoredLabel]:
    """The best labels that are not disabled, behind that of the first rule that matches.

    A disabled class's share is not handed on: a second choice keeps its own low score.
    """
    ranked = best_labels(labels, probabilities, top_k + len(disabled))
    for rule in rules:
        if not rule.matches(ticket):
            continue
        value = spellings(labels).get(label_key(rule.value), rule.value)
        if value not in disabled:
            others = (one for one in ranked if one["label"] != value)
            ranked = [{"label": value, "score": 1.0}, *others]
            break
    return [one for one in ranked if one["label"] not in disabled][:top_k]
