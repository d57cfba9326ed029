"""Finds the solved tickets that are most like a new one."""

from collections.abc import Sequence
from dataclasses import dataclass

from sfumato_models.cases.index import TicketIndex
from sfumato_models.drift.texts import TextWatch
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.tickets.model import PastTickets, Ticket, TicketModel
from sfumato_models.tickets.neighbours import highest


@dataclass(frozen=True)
class Match:
    score: float
    row: int
    """The solved ticket's place among the model's."""
    fields: dict[str, str]


class Recommender(TicketModel):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self._index = TicketIndex.load(files, self.encoder.dimensions)
        self._past = PastTickets.read(files, len(self._index))
        self.watch = TextWatch(files)

    def recommend(self, tickets: Sequence[Ticket], top_k: int) -> list[list[Match]]:
        """For each ticket, up to `top_k` solved ones, best first."""
        texts = self._texts(tickets)
        self.watch.record_texts(texts)
        matches: list[list[Match]] = []
        for scores in self._index.scores(texts, self.encoder.encode(texts)):
            rows, best = highest(scores, min(top_k, len(self._index)))
            matches += map(self._matches, rows.tolist(), best.tolist())
        return matches

    def _matches(self, rows: list[int], scores: list[float]) -> list[Match]:
        ranked = zip(rows, scores, strict=True)
        return [Match(score, row, self._past.fields(row)) for row, score in ranked]
