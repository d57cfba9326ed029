"""Trains a classifier on a table of tickets, or on documents in label folders."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from sfumato_models.dataset import Dataset
from sfumato_models.errors import InputError
from sfumato_models.feedback.files import corrected_documents
from sfumato_models.inputs.archives import unpack
from sfumato_models.inputs.documents import read_document
from sfumato_models.inputs.file import Skipped
from sfumato_models.inputs.folders import LabelledFile, read_folders
from sfumato_models.task import Trained, TrainingContext
from sfumato_models.text.network import MAX_CHARACTERS
from sfumato_models.tickets.data import Tickets, read_tickets, report_skipped
from sfumato_models.tickets.encoding import Encoded
from sfumato_models.tickets.fitting import ENCODING_SHARE, Lesson, Output, fit_model
from sfumato_models.tickets.labels import Labels
from sfumato_models.tickets.markup import plain_text
from sfumato_models.tickets.options import ClassificationOptions, TextOptions
from sfumato_models.tickets.texts import INPUT, OUTPUT
from sfumato_models.training.keys import Keys, content_keys
from sfumato_models.training.options import check_classes
from sfumato_models.training.splits import split_by_class, split_by_time

_CHARACTERS_SHOWN = 500


def train_on_table(
    dataset: Dataset, options: ClassificationOptions, context: TrainingContext
) -> Trained:
    tickets = read_tickets(dataset, options, context.corrections)
    keys = content_keys(tickets.texts)
    outputs = [_output(name, tickets, keys, options) for name in options.outputs]
    encoded = Encoded.of(tickets.texts, options.encoder, context, ENCODING_SHARE)
    shown = _excerpts(tickets, options.inputs) if options.keep_tickets else {}
    lesson = Lesson(encoded, outputs, tickets.where, shown | tickets.fields)
    trained = fit_model(lesson, options, context)
    return replace(trained, report={**trained.report, **report_skipped(tickets.skipped)})


def _output(name: str, tickets: Tickets, keys: Keys, options: ClassificationOptions) -> Output:
    labels = Labels.of(tickets.fields[name], options.min_class_size)
    labels.check(name, options.min_class_size)
    keys = keys[labels.rows]
    if options.date_column is None:
        return Output(name, labels, split_by_class(labels.classes, keys, options.seed))
    dates = tickets.table.dates(options.date_column)[tickets.rows[labels.rows]]
    return Output(name, labels, split_by_time(dates, keys))


def _excerpts(tickets: Tickets, inputs: Sequence[str]) -> dict[str, list[str]]:
    columns = {name: tickets.table.texts(name) for name in inputs}
    return {
        name: [plain_text(values[row])[:_CHARACTERS_SHOWN] for row in tickets.rows]
        for name, values in columns.items()
    }


def train_on_folders(dataset: Dataset, options: TextOptions, context: TrainingContext) -> Trained:
    items, texts, skipped = _read_documents(dataset)
    items, texts = corrected_documents(items, texts, context.corrections)
    check_classes(Counter(item.label for item in items), "readable document")
    labels = Labels.of([item.label for item in items], min_class_size=1)
    encoded = Encoded.of(texts, options.encoder, context, ENCODING_SHARE)
    parts = [item.part for item in items]
    split = split_by_class(labels.classes, encoded.keys, options.seed, parts)
    output = Output(OUTPUT, labels, split)
    trained = fit_model(
        Lesson(encoded, [output], lambda row: items[row].file.name, shown={}),
        ClassificationOptions(inputs=[INPUT], outputs=[OUTPUT], **options.model_dump()),
        context,
    )
    report = trained.report["outputs"][OUTPUT] | encoded.report() | report_skipped(skipped)
    return replace(trained, report=report)


def _read_documents(dataset: Dataset) -> tuple[list[LabelledFile], list[str], list[Skipped]]:
    items, texts, unreadable = [], [], []
    with unpack([upload.file for upload in dataset]) as unpacked:
        labelled, left_out = read_folders(unpacked, "texts")
        for item in labelled:
            try:
                texts.append(_document(item))
                items.append(item)
            except InputError as error:
                reason = str(error).removeprefix(f"{item.file.name} is ")
                unreadable.append(Skipped(item.file.name, reason))
    return items, texts, unreadable + left_out


def _document(item: LabelledFile) -> str:
    text = read_document(item.file).strip()
    if not text:
        raise InputError("empty")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"longer than {MAX_CHARACTERS:,} characters")
    return text
