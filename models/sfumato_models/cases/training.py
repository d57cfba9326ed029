"""Trains a recommender or a clustering on a table of tickets."""

import numpy as np

from sfumato_models.cases.clusters import GROUPS, Groups
from sfumato_models.cases.index import TicketIndex
from sfumato_models.cases.tasks import ClusteringOptions
from sfumato_models.dataset import Dataset
from sfumato_models.drift.reference import Column
from sfumato_models.drift.texts import write_text_reference
from sfumato_models.errors import InputError
from sfumato_models.inputs.column_names import list_names, match_name
from sfumato_models.task import Trained, TrainingContext
from sfumato_models.tickets.data import Tickets, read_tickets, report_skipped
from sfumato_models.tickets.encoding import Encoded
from sfumato_models.tickets.model import PAST, PastTickets
from sfumato_models.tickets.neighbours import highest
from sfumato_models.tickets.options import TicketOptions
from sfumato_models.training.keys import Keys, content_keys

_ENCODING_SHARE = 0.9
_TRIED_TICKETS = 1_000
_RANKS = (1, 3, 10)
_TICKET_NUMBERS = ("id", "number", "ticket", "ticket_id", "ticket_number", "ticket_no")


def train_recommender(
    dataset: Dataset, options: TicketOptions, context: TrainingContext
) -> Trained:
    tickets = read_tickets(dataset, options, context.corrections)
    answers = _answer_columns(options)
    tickets = _solved(tickets, answers)
    encoded = Encoded.of(tickets.texts, options.encoder, context, _ENCODING_SHARE)
    context.progress(_ENCODING_SHARE, "Indexing the tickets")
    index = TicketIndex.of(tickets.texts, encoded.vectors)
    index.save(context.output_dir)
    _keep(tickets, context)
    write_text_reference(context.output_dir, tickets.texts)
    recalls = _recalls(index, encoded, _solutions(tickets, answers))
    return Trained(
        files=encoded.model_files(options.inputs, options.outputs, context),
        metrics={"tickets": len(tickets), **recalls},
        report=encoded.report() | recalls | report_skipped(tickets.skipped),
    )


def _answer_columns(options: TicketOptions) -> list[str]:
    """A ticket's own text and number say nothing of whether, or how, it was solved."""
    own = [*options.inputs, *_TICKET_NUMBERS]
    return [name for name in options.outputs if match_name(name, own) is None] or options.outputs


def _solved(tickets: Tickets, answers: list[str]) -> Tickets:
    columns = (tickets.fields[name] for name in answers)
    unsolved = [not any(values) for values in zip(*columns, strict=True)]
    if all(unsolved):
        raise InputError(f"No ticket has a value in {list_names(answers)}.")
    return tickets.without(unsolved, "no value in the outputs")


def _solutions(tickets: Tickets, answers: list[str]) -> Keys:
    columns = (tickets.fields[name] for name in answers)
    return content_keys(map("\0".join, zip(*columns, strict=True)))


def _recalls(index: TicketIndex, encoded: Encoded, solutions: Keys) -> dict[str, float]:
    """How often a ticket finds its own solution through another ticket, not a copy of itself.

    Only a solution that differently worded tickets share can be found that way.
    """
    pairs = np.unique(np.column_stack([solutions, encoded.keys]), axis=0)
    distinct, wordings = np.unique(pairs[:, 0], return_counts=True)
    findable = np.flatnonzero(np.isin(solutions, distinct[wordings > 1]))
    tried = findable[np.argsort(encoded.keys[findable], kind="stable")[:_TRIED_TICKETS]]
    if not len(tried):
        return {}
    found: list[np.ndarray] = []
    for scores in index.scores([encoded.texts[row] for row in tried], encoded.vectors[tried]):
        rows = tried[len(found) :][: len(scores), None]
        scores[encoded.keys == encoded.keys[rows]] = -1
        matches, best = highest(scores, min(max(_RANKS), len(index)))
        found.extend((solutions[matches] == solutions[rows]) & (best >= 0))
    hits = np.array(found)
    return {f"recall_at_{rank}": float(hits[:, :rank].any(axis=1).mean()) for rank in _RANKS}


def train_clusters(
    dataset: Dataset, options: ClusteringOptions, context: TrainingContext
) -> Trained:
    from sfumato_models.topics.detection import detect_topics

    tickets = read_tickets(dataset, options)
    if options.clusters and options.clusters > len(tickets):
        raise InputError(f"{len(tickets):,} tickets cannot form {options.clusters} clusters.")
    encoded = Encoded.of(tickets.texts, options.encoder, context, _ENCODING_SHARE)
    context.progress(_ENCODING_SHARE, "Grouping the tickets")
    found = detect_topics(
        tickets.texts, options.clusters, vectors=encoded.vectors, seed=options.seed
    )
    found.model.save(context.output_dir)
    Groups.of(found).save(context.output_dir / GROUPS)
    _keep(tickets, context)
    numbers = [str(topic.id) for topic in found.topics]
    assigned = Column("cluster", found.scores.argmax(axis=1), numbers)
    write_text_reference(context.output_dir, tickets.texts, [assigned])
    clusters = [
        {
            "id": topic.id,
            "keywords": [keyword.word for keyword in topic.keywords],
            "size": topic.size,
            "share": topic.share,
            "cohesion": topic.cohesion,
        }
        for topic in found.topics
    ]
    return Trained(
        files=encoded.model_files(options.inputs, options.outputs, context),
        metrics={
            "clusters": len(clusters),
            "cohesion": sum(topic.cohesion * topic.share for topic in found.topics),
            "keyword_diversity": found.diversity,
        },
        report=encoded.report() | {"clusters": clusters} | report_skipped(tickets.skipped),
    )


def _keep(tickets: Tickets, context: TrainingContext) -> None:
    PastTickets(count=len(tickets), columns=tickets.fields).save(context.output_dir / PAST)
