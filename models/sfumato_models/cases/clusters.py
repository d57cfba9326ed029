"""Groups of similar tickets, each with its keywords."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel, NonNegativeInt

from sfumato_models.drift.texts import TextWatch
from sfumato_models.errors import InvalidModelError
from sfumato_models.files import ModelFiles
from sfumato_models.runtime.onnx import Device
from sfumato_models.runtime.tensors import Floats
from sfumato_models.stored import JsonFile
from sfumato_models.tickets.model import PastTickets, Ticket, TicketModel
from sfumato_models.topics.model import TopicModel

if TYPE_CHECKING:
    from sfumato_models.tickets.data import Tickets
    from sfumato_models.topics.detection import Detection

GROUPS = "groups.json"


@dataclass(frozen=True)
class Cluster:
    id: int
    keywords: list[tuple[str, float]]
    size: int
    cohesion: float
    """The mean score of its tickets, from 0 to 1."""
    tickets: list[dict[str, str]]
    """Their output columns, the most typical ticket first."""


class _Group(BaseModel, allow_inf_nan=False):
    keywords: list[tuple[str, float]]
    cohesion: float
    rows: list[NonNegativeInt]


class Groups(JsonFile):
    """The largest first."""

    groups: list[_Group]

    @classmethod
    def of(cls, detection: "Detection") -> Self:
        typical_first = (-detection.scores.max(axis=1)).argsort(kind="stable")
        labels = detection.labels[typical_first]
        groups = [
            _Group(
                keywords=list(topic.keywords),
                cohesion=topic.cohesion,
                rows=typical_first[labels == topic.id].tolist(),
            )
            for topic in detection.topics
        ]
        return cls(groups=groups)

    def clusters(self, past: PastTickets) -> list[Cluster]:
        if any(row >= past.count for group in self.groups for row in group.rows):
            raise InvalidModelError(f"{GROUPS} names a ticket that the model does not hold.")
        return [
            Cluster(
                id, group.keywords, len(group.rows), group.cohesion, [*map(past.fields, group.rows)]
            )
            for id, group in enumerate(self.groups)
        ]


class TicketClusters(TicketModel):
    def __init__(self, files: ModelFiles, device: Device) -> None:
        super().__init__(files, device)
        self._topics = TopicModel.load(files)
        self.clusters = Groups.load(files, GROUPS).clusters(PastTickets.read(files))
        shape = (self._topics.dimensions, self._topics.centres.shape[1])
        if shape != (self.encoder.dimensions, len(self.clusters)):
            raise InvalidModelError("The model's groups, centres and encoder do not fit together.")
        self.watch = TextWatch(files)

    def assign(self, tickets: Sequence[Ticket]) -> Floats:
        """(n_tickets, n_clusters): how near each ticket is to each cluster, from 0 to 1."""
        texts = self._texts(tickets)
        scores = self._topics.score(texts, self.encoder.encode(texts))
        self.watch.record_texts(texts, scores.argmax(axis=1))
        return scores


def group_tickets(tickets: "Tickets", clusters: int | None = None, seed: int = 0) -> list[Cluster]:
    """Group tickets by their words alone, which is quick enough to do within a call."""
    from sfumato_models.topics.detection import detect_topics

    groups = Groups.of(detect_topics(tickets.texts, clusters, seed=seed))
    return groups.clusters(PastTickets(count=len(tickets), columns=tickets.fields))
