"""A ticket classifier: one linear layer for each output, over features that all of them share."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel

from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import JsonFile, file_of
from sfumato_models.tickets.features import Features, FeatureSpace
from sfumato_models.tickets.held_out import HeldOutAnswers
from sfumato_models.tickets.model import PastTickets, Ticket, TicketModel
from sfumato_models.tickets.neighbours import Neighbours
from sfumato_models.tickets.options import TargetAccuracy, targets_by_output
from sfumato_models.tickets.terms import Words
from sfumato_models.training.head import LinearHead

HEAD, SEEN = "head-{}.npz", "seen-{}.npz"
REVIEW = "review.json"

_TICKETS_AT_ONCE = 512
_WORDS_SHOWN, _TICKETS_SHOWN = 10, 3


class Rule(BaseModel, allow_inf_nan=False):
    """An answer needs review when its score is under `threshold`, or its support under `bar`."""

    threshold: float
    bar: float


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

    def probabilities(self, texts: Sequence[str], vectors: Floats) -> dict[str, Floats]:
        """For each output, (n_texts, n_classes). `vectors` are those of this model's encoder."""
        return self._probabilities(self._space.features(Words(texts), vectors))

    def _probabilities(self, features: Features) -> dict[str, Floats]:
        return {name: head.probabilities(features.matrix) for name, head in self._heads.items()}

    def _classify(
        self, texts: list[str], rules: dict[str, Rule], explain: bool
    ) -> list[Classified]:
        features = self._space.features(Words(texts), self.encoder.encode(texts))
        probabilities = self._probabilities(features)
        scores = np.stack([values.max(axis=1) for values in probabilities.values()], axis=1)
        strays = features.neighbours.support(scores) < [rule.bar for rule in rules.values()]
        doubts = strays | (scores < [rule.threshold for rule in rules.values()])
        out_of_scope = strays.mean(axis=1) > 0.5
        doubts[out_of_scope] = True
        results = []
        for row, text in enumerate(texts):
            answers = {name: values[row] for name, values in probabilities.items()}
            results.append(
                Classified(
                    answers,
                    [self.outputs[output] for output in np.flatnonzero(doubts[row])],
                    bool(out_of_scope[row]),
                    self._telling_words(text, answers) if explain else {},
                    self._similar(features.neighbours, row) if explain else [],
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
        self, text: str, answers: dict[str, Floats]
    ) -> dict[str, list[tuple[str, float]]]:
        weights = [head.weights[:, answers[name].argmax()] for name, head in self._heads.items()]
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
