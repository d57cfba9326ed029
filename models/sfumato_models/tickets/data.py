"""Tickets as a table holds them."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np

from sfumato_models.dataset import LISTED_SKIPS, Dataset
from sfumato_models.errors import InputError
from sfumato_models.feedback.corrections import Correction, text_key
from sfumato_models.feedback.rows import corrected_table
from sfumato_models.inputs.column_names import list_names
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.tables import Table, read_table
from sfumato_models.text.network import MAX_CHARACTERS
from sfumato_models.tickets.markup import plain_text
from sfumato_models.tickets.model import join_inputs
from sfumato_models.tickets.options import TicketOptions
from sfumato_models.training.keys import Indices

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tickets:
    """The rows that have text. Columns are named as the options spell them."""

    texts: list[str]
    fields: dict[str, list[str]]
    """The output columns."""
    table: Table
    rows: Indices
    """Each ticket's row in `table`."""
    skipped: list[Skipped]

    def __len__(self) -> int:
        return len(self.texts)

    def where(self, ticket: int) -> str:
        return self.table.where(int(self.rows[ticket]))

    def without(self, unwanted: Sequence[bool], reason: str) -> "Tickets":
        kept = np.logical_not(unwanted)
        skipped = [Skipped(self.where(at), reason) for at in np.flatnonzero(unwanted).tolist()]
        return Tickets(
            list(compress(self.texts, kept)),
            {name: list(compress(values, kept)) for name, values in self.fields.items()},
            self.table,
            self.rows[kept],
            self.skipped + skipped,
        )


def read_tickets(
    dataset: Dataset, options: TicketOptions, corrections: Sequence[Correction] = ()
) -> Tickets:
    table = corrected_table(
        read_table(dataset), corrections, lambda text: text_key(plain_text(text))
    )
    texts = list(map(join_inputs, zip(*map(table.texts, options.inputs), strict=True)))
    if not any(texts):
        raise InputError(f"No row has any text in {list_names(options.inputs)}.")
    fields = {name: table.texts(name) for name in options.outputs}
    tickets = Tickets(texts, fields, table, np.arange(len(texts)), [])
    tickets = tickets.without([not text for text in texts], "no text in the inputs")
    too_long = [len(text) > MAX_CHARACTERS for text in tickets.texts]
    if all(too_long):
        raise InputError(f"Every ticket is longer than {MAX_CHARACTERS:,} characters.")
    return tickets.without(too_long, f"longer than {MAX_CHARACTERS:,} characters")


def report_skipped(skipped: Sequence[Skipped]) -> dict[str, Any]:
    if skipped:
        first = skipped[0]
        logger.info("Skipped %d, such as %s: %s", len(skipped), first.name, first.reason)
    return {
        "skipped": [asdict(skip) for skip in skipped[:LISTED_SKIPS]],
        "skipped_count": len(skipped),
    }
