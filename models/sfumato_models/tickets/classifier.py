"""A ticket classifier: one linear layer for each output, over features that all of them share."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sfumato_models.drift.texts import TextWatch
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import JsonFile, file_of
from sfumato_models.tickets.features import FeatureSpace
from sfumato_models.tickets.held_out import HeldOutAnswers
from sfumato_models.tickets.model import PastTickets, Ticket, TicketModel
from sfumato_models.tickets.neighbours import Neighbours
from sfumato_models.tickets.options import TargetAccuracy, targets_by_output
from sfumato_models.tickets.shortcut import Gate, Shortcut
from sfumato_models.tickets.terms import Words
from sfumato_models.training.head import LinearHead
from sfumato_models.training.keys import Indices

HEAD, SEEN = "head-{}.npz", "seen-{}.npz"
REVIEW = "review.json"

_TICKETS_AT_ONCE = 512
_WORDS_SHOWN, _TICKETS_SHOWN = 10, 3


class Rule(BaseModel, allow_inf_nan=False):
    """An answer needs review when its score is under `threshold`, or its support under `bar`."""

    threshold: float
    bar: float
    gate: Gate | None = None


class Review(JsonFile):
    rules: dict[str, Rule]


@dataclass(frozen=True)
class Similar:
    score: float
    fields: dict[str, str]


@dataclass(frozen=True)
class Classified:
    probabilities: dict[str, Floats]
    """For each output, in the order of the model's `classes`."""
    needs_review: list[str]
    out_of_scope: bool
    """For most outputs, the ticket is unlike past ones or fits none of the classes."""
    words: dict[str, list[tuple[str, float]]] = field(default_factory=dict)
    """For each output, the words that speak most for its answer."""
    similar: list[Similar] = field(default_factory=list)


@dataclass(frozen=True)
class _Answers:
    probabilities: dict[str, Floats]
    by_words: NDArray[np.bool_]
    """(n_texts, n_outputs): which answers a shortcut gave."""
    encoded: Indices
    neighbours: Neighbours | None
    """Of the `encoded` texts, if there are any."""


class TicketClassifier(TicketModel):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self._space = FeatureSpace.load(files, self.encoder.dimensions)
        self._rules = Review.load(files, REVIEW).rules
        self._past = PastTickets.read(files, len(self._space.past))
        numbered = list(enumerate(self.outputs))
        self._heads = {
            name: LinearHead.load(file_of(files, HEAD.format(number))) for number, name in numbered
        }
        self._held_out = {name: HeldOutAnswers.load(files, number) for number, name in numbered}
        widths = {len(head.weights) for head in self._heads.values()}
        if widths != {self._space.width} or list(self._rules) != self.outputs:
            raise InvalidModelError("The model's outputs, weights and features do not fit.")
        self.classes = {name: head.labels for name, head in self._heads.items()}
        self.watch = TextWatch(files, self.classes)
        self._shortcuts = {
            name: Shortcut.load(files, number, gate, self.classes[name], self._space.term_count)
            for number, name in numbered
            if (gate := self._rules[name].gate)
        }

    def classify(
        self,
        tickets: Sequence[Ticket],
        *,
        explain: bool = False,
        target_accuracy: TargetAccuracy | None = None,
    ) -> list[Classified]:
        """`target_accuracy` stands in for the one that the model was trained with."""
        rules = self._rules_for(target_accuracy)
        texts = self._texts(tickets)
        return [
            result
            for start in range(0, len(texts), _TICKETS_AT_ONCE)
            for result in self._classify(texts[start : start + _TICKETS_AT_ONCE], rules, explain)
        ]

    def probabilities(
        self, texts: Sequence[str], vectors: Floats | None = None
    ) -> dict[str, Floats]:
        """For each output, (n_texts, n_classes). `vectors` are those of this model's encoder."""
        probabilities = self._answer(texts, vectors).probabilities
        self.watch.record_texts(texts, *probabilities.values())
        return probabilities

    def _answer(self, texts: Sequence[str], vectors: Floats | None) -> _Answers:
        """Without `vectors`, only the texts that words do not settle are encoded."""
        terms = self._space.terms(Words(texts))
        by_words = np.zeros((len(texts), len(self.outputs)), bool)
        probabilities = {}
        for number, name in enumerate(self.outputs):
            if shortcut := self._shortcuts.get(name):
                probabilities[name], by_words[:, number] = shortcut.answer(terms)
            else:
                probabilities[name] = np.empty((len(texts), len(self.classes[name])), np.float32)
        rows = np.arange(len(texts))
        if vectors is None:
            rows = rows[~by_words.all(axis=1)]
            if not len(rows):
                return _Answers(probabilities, by_words, rows, None)
            vectors = self.encoder.encode([texts[row] for row in rows.tolist()])
        features = self._space.features(terms.of(rows), vectors)
        for unsettled, (name, head) in zip(~by_words[rows].T, self._heads.items(), strict=True):
            if unsettled.any():
                answers = head.probabilities(features.matrix)
                probabilities[name][rows[unsettled]] = answers[unsettled]
        return _Answers(probabilities, by_words, rows, features.neighbours)

    def _classify(
        self, texts: list[str], rules: dict[str, Rule], explain: bool
    ) -> list[Classified]:
        found = self._answer(texts, self.encoder.encode(texts) if explain else None)
        self.watch.record_texts(texts, *found.probabilities.values())
        doubts, out_of_scope = _judge(found, list(rules.values()))
        results = []
        for row, text in enumerate(texts):
            answers = {name: values[row] for name, values in found.probabilities.items()}
            results.append(
                Classified(
                    answers,
                    list(compress(self.outputs, doubts[row])),
                    out_of_scope[row],
                    self._telling_words(text, answers, found.by_words[row]) if explain else {},
                    self._similar(found.neighbours, row) if explain and found.neighbours else [],
                )
            )
        return results

    def _rules_for(self, target_accuracy: TargetAccuracy | None) -> dict[str, Rule]:
        rules = dict(self._rules)
        for name, target in targets_by_output(target_accuracy or {}, self.outputs).items():
            bar = rules[name].bar
            rules[name] = Rule(threshold=self._held_out[name].threshold(target, bar), bar=bar)
        return rules

    def _telling_words(
        self, text: str, answers: dict[str, Floats], by_words: NDArray[np.bool_]
    ) -> dict[str, list[tuple[str, float]]]:
        weights = []
        for name, is_by_words in zip(self.outputs, by_words, strict=True):
            head = self._shortcuts[name].head if is_by_words else self._heads[name]
            first_term = len(head.weights) - self._space.term_count
            weights.append(head.weights[first_term:, answers[name].argmax()])
        words, gains = self._space.word_gains(text, np.column_stack(weights))
        return {
            name: [
                (words[at], float(column[at]))
                for at in heapq.nlargest(_WORDS_SHOWN, np.flatnonzero(column > 0), column.item)
            ]
            for name, column in zip(self.outputs, gains.T, strict=True)
        }

    def _similar(self, neighbours: Neighbours, row: int) -> list[Similar]:
        nearest = zip(neighbours.places[row], neighbours.similarities[row].clip(0, 1), strict=True)
        return [
            Similar(float(score), self._past.fields(place))
            for place, score in list(nearest)[:_TICKETS_SHOWN]
        ]


def _judge(answers: _Answers, rules: Sequence[Rule]) -> tuple[list[list[bool]], list[bool]]:
    """Which of each text's outputs need review, and which texts are out of scope."""
    scores = np.stack([values.max(axis=1) for values in answers.probabilities.values()], axis=1)
    strays = np.zeros_like(answers.by_words)
    if answers.neighbours:
        support = answers.neighbours.support(scores[answers.encoded])
        strays[answers.encoded] = support < [rule.bar for rule in rules]
    out_of_scope = (strays.mean(axis=1) > 0.5) & ~answers.by_words.all(axis=1)
    doubts = (strays & ~answers.by_words) | (scores < [rule.threshold for rule in rules])
    doubts[out_of_scope] = True
    return doubts.tolist(), out_of_scope.tolist()
