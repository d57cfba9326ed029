"""Fits a ticket classifier to texts with one or more outputs, and writes its files."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean, median
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from sfumato_models.drift.reference import Scores
from sfumato_models.drift.texts import write_text_reference
from sfumato_models.files import part
from sfumato_models.inputs.column_names import find_name, match_name, name_key
from sfumato_models.runtime.tensors import Floats
from sfumato_models.task import Trained, TrainingContext
from sfumato_models.tickets.classifier import (
    HEAD,
    REVIEW,
    SEEN,
    Review,
    Rule,
    TicketClassifier,
)
from sfumato_models.tickets.emphasis import AMPLE_ROWS, ROUGH_TOLERANCE, choose_emphasis
from sfumato_models.tickets.encoding import Encoded, cached_vectors
from sfumato_models.tickets.features import Features, FeatureSpace
from sfumato_models.tickets.held_out import HELD_OUT, HeldOutAnswers
from sfumato_models.tickets.labels import Labels, in_words
from sfumato_models.tickets.model import COLUMNS, ENCODER, PAST, Columns, PastTickets
from sfumato_models.tickets.options import (
    DEFAULT_TARGET_ACCURACY,
    ClassificationOptions,
    targets_by_output,
)
from sfumato_models.tickets.shortcut import SHORTCUT, Gate
from sfumato_models.tickets.shortcut_fit import FEWEST_ROWS, WordsAlone
from sfumato_models.tickets.terms import Words
from sfumato_models.training.classification import Classifier, Examples, HeldOut, train_classifier
from sfumato_models.training.head import LinearHead
from sfumato_models.training.incumbent import Seen, compare_with_incumbent
from sfumato_models.training.keys import Indices, content_keys
from sfumato_models.training.logistic import fit_head
from sfumato_models.training.search import Range
from sfumato_models.training.splits import Split

logger = logging.getLogger(__name__)

ENCODING_SHARE = 0.5

_C = Range(0.1, 3000, likely=(4, 16, 64, 256))
_TOLERANCE = 1e-3
_AMPLE_HELD_OUT = 1_500
"""Enough for a later version to compare itself with this one, whatever its own split."""
_AMPLE_CLASS_SIZE = 300
_SCANT_CLASS_SIZE = 50
_CHARTED_ACCURACIES = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)
_RICHER_MODEL = "The text may not tell the answer: add the columns that do to the inputs."


@dataclass(frozen=True)
class Output:
    name: str
    labels: Labels
    split: Split
    """Of `labels.rows`."""

    @property
    def hints(self) -> dict[int, str]:
        """Where examples are few, a class's name in words is one more."""
        if median(self.labels.counts.values()) > _SCANT_CLASS_SIZE:
            return {}
        names = map(in_words, self.labels.counts)
        return {number: name for number, name in enumerate(names) if name}


@dataclass(frozen=True)
class Lesson:
    """All that a classifier is to learn."""

    encoded: Encoded
    outputs: Sequence[Output]
    name_of: Callable[[int], str]
    shown: Mapping[str, Sequence[str]]
    """The columns that explanations show of past tickets."""


def fit_model(lesson: Lesson, options: ClassificationOptions, context: TrainingContext) -> Trained:
    """The report holds one of its own for each output, under `outputs`."""
    context.progress(ENCODING_SHARE, "Counting words")
    fitting = _Fitting(lesson, options, context)
    results = [fitting.fit(number) for number in range(len(lesson.outputs))]
    by_output = dict(zip(options.outputs, results, strict=True))
    rules = {name: result.rule for name, result in by_output.items()}
    Review(rules=rules).save(context.output_dir / REVIEW)
    write_text_reference(context.output_dir, lesson.encoded.texts, [one.scores for one in results])
    objections = (
        f"For {name!r}: {result.objection}" if len(results) > 1 else result.objection
        for name, result in by_output.items()
        if result.objection
    )
    return Trained(
        files=lesson.encoded.model_files(options.inputs, options.outputs, context),
        metrics={key: fmean(one.metrics[key] for one in results) for key in results[0].metrics},
        report={
            **lesson.encoded.report(),
            "outputs": {name: result.report for name, result in by_output.items()},
        },
        worse_than_incumbent=next(objections, None),
    )


@dataclass(frozen=True)
class _Result:
    rule: Rule
    metrics: dict[str, float]
    report: dict[str, Any]
    objection: str | None
    scores: Scores


class _Fitting:
    def __init__(
        self, lesson: Lesson, options: ClassificationOptions, context: TrainingContext
    ) -> None:
        self._lesson, self._options, self._context = lesson, options, context
        self._targets = targets_by_output(options.target_accuracy, options.outputs)
        self._incumbent = cache(self._load_incumbent)
        hints = sorted({hint for output in lesson.outputs for hint in output.hints.values()})
        self._hint_rows = {hint: row for row, hint in enumerate(hints, len(lesson.encoded.texts))}
        self._features = self._learn_features(hints)

    def fit(self, number: int) -> _Result:
        output, folder = self._lesson.outputs[number], self._context.output_dir
        _log_classes(output)
        examples_with = partial(self._examples, output.labels)
        # A search on one held-out part leaves a core free for the words.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
            words_alone = beside.submit(self._words_alone, output)
            emphasis = choose_emphasis(examples_with, output.split, self._options)
        examples = examples_with(emphasis)
        classifier = self._full(number, examples, emphasis)
        served, gate, by_words = classifier, None, np.zeros(len(examples.classes), bool)
        if words := words_alone.result():
            share = self._options.out_of_scope_share
            gate = words.gate(classifier.validation, examples.classes, share)
            served, by_words = words.before(classifier, gate, examples)
            words.head.save(folder / SHORTCUT.format(number))
        cross_fit = len(served.test.rows) + len(served.validation.rows) < _AMPLE_HELD_OUT
        Seen.by(served, examples, cross_fit=cross_fit).save(folder / SEEN.format(number))
        return self._result(number, served, examples, emphasis, gate, by_words)

    def _full(self, number: int, examples: Examples, emphasis: float) -> Classifier:
        """Trains and saves the head over all features."""
        output = self._lesson.outputs[number]
        classifier = train_classifier(
            examples,
            output.split,
            self._options,
            lambda done: self._progress(number + done, f"Learning {output.name}"),
            c=_C,
            richer_model=_RICHER_MODEL,
            tolerance=ROUGH_TOLERANCE if len(examples.classes) > AMPLE_ROWS else _TOLERANCE,
        )
        head = self._features.terms.absorb(emphasis, self._with_hints(classifier, output, emphasis))
        head.save(self._context.output_dir / HEAD.format(number))
        return classifier

    def _words_alone(self, output: Output) -> WordsAlone | None:
        """The encoder is spared only if every output can do without it."""
        if any(len(one.split.development) < FEWEST_ROWS for one in self._lesson.outputs):
            return None
        terms = self._features.terms.of(output.labels.rows)
        examples = self._examples(output.labels, emphasis=1)
        return WordsAlone.train(terms, examples, output.split, self._options)

    def _result(
        self,
        number: int,
        served: Classifier,
        examples: Examples,
        emphasis: float,
        gate: Gate | None,
        by_words: NDArray[np.bool_],
    ) -> _Result:
        output = self._lesson.outputs[number]
        unlearned = HeldOut.joined([served.test, served.validation])
        rows = unlearned.rows
        held_out = self._held_out(served, output.labels)
        bar = held_out.bar(self._options.out_of_scope_share)
        held_out = replace(held_out, support=np.where(by_words[rows], 1, held_out.support))
        held_out.save(self._context.output_dir / HELD_OUT.format(number))
        spared = float(by_words[rows][held_out.tested].mean())
        if gate:
            logger.info(
                "Words alone answer %.1f%%, and the accuracy as served is %.4f.",
                100 * spared,
                served.report.accuracy,
            )
        target = self._targets.get(output.name, DEFAULT_TARGET_ACCURACY)
        curve = {goal: held_out.automation(goal, bar) for goal in (*_CHARTED_ACCURACIES, target)}
        logger.info("%.1f%% can be automated at %g%%.", 100 * curve[target].share, 100 * target)
        return _Result(
            Rule(threshold=held_out.threshold(target, bar), bar=bar, gate=gate),
            {**served.report.headline(), "automated": curve[target].share},
            {
                **served.report.model_dump(mode="json"),
                "word_emphasis": emphasis,
                "by_words_alone": spared,
                "target_accuracy": target,
                "automation": [curve[goal].model_dump() for goal in sorted(curve)],
                "set_aside": output.labels.set_aside,
                "empty": output.labels.empty,
            },
            self._objection(served, examples, output),
            Scores(output.name, examples.labels, unlearned.probabilities),
        )

    def _learn_features(self, hints: list[str]) -> Features:
        """The features of the texts, and below them those of the hints."""
        lesson, folder = self._lesson, self._context.output_dir
        encoded, vectors = lesson.encoded, lesson.encoded.vectors
        if hints:
            hinted = cached_vectors(hints, encoded.encoder_files, self._context)
            vectors = np.vstack([vectors, hinted])
        rows = np.arange(len(encoded.texts))
        for output in lesson.outputs:
            if output.split.own_test:
                rows = np.setdiff1d(rows, output.labels.rows[output.split.test])
        space, features, past_rows = FeatureSpace.learn(
            Words([*encoded.texts, *hints]),
            vectors,
            np.concatenate([encoded.keys, content_keys(hints)]),
            rows,
            max(len(output.labels.counts) for output in lesson.outputs),
        )
        space.save(folder)
        shown = {name: [values[row] for row in past_rows] for name, values in lesson.shown.items()}
        PastTickets(count=len(past_rows), columns=shown).save(folder / PAST)
        return features

    def _examples(self, labels: Labels, emphasis: float) -> Examples:
        matrix = self._features.emphasised(emphasis).matrix
        return Examples(
            matrix if len(labels.rows) == matrix.shape[0] else matrix[labels.rows],
            labels.classes,
            list(labels.counts),
            self._lesson.encoded.keys[labels.rows],
            lambda row: self._lesson.name_of(int(labels.rows[row])),
            _class_weights(labels)[labels.classes],
        )

    def _with_hints(self, classifier: Classifier, output: Output, emphasis: float) -> LinearHead:
        """Hints join only the last fit, so that none is ever taken for a test ticket."""
        labels, hints, head = output.labels, output.hints, classifier.head
        if not hints:
            return head
        learned = classifier.trained_rows
        rows = np.append(labels.rows[learned], [self._hint_rows[hint] for hint in hints.values()])
        classes = np.append(labels.classes[learned], list(hints))
        with threadpool_limits(1, "blas"):
            hinted = fit_head(
                self._features.emphasised(emphasis).matrix[rows],
                classes,
                head.labels,
                classifier.report.settings["c"],
                sample_weights=_class_weights(labels)[classes],
                start=head,
            )
        return replace(hinted, temperature=head.temperature)

    def _held_out(self, classifier: Classifier, labels: Labels) -> HeldOutAnswers:
        parts = (classifier.test, classifier.validation)
        rows = np.concatenate([one.rows for one in parts])
        scores = np.concatenate([one.probabilities.max(axis=1) for one in parts])
        return HeldOutAnswers(
            list(labels.counts),
            labels.classes[rows],
            np.concatenate([one.predicted for one in parts]),
            scores,
            self._features.neighbours.of(labels.rows[rows]).support(scores[:, None])[:, 0],
            np.arange(len(rows)) < (len(classifier.test.rows) or len(rows)),
        )

    def _objection(self, classifier: Classifier, examples: Examples, output: Output) -> str | None:
        """Why the default version should stay, if it reads the same inputs for this output."""
        files = self._context.incumbent
        if files is None or REVIEW not in files:
            return None
        columns = Columns.load(files, COLUMNS)
        same_inputs = [*map(name_key, columns.inputs)] == [*map(name_key, self._options.inputs)]
        if not same_inputs or match_name(output.name, columns.outputs) is None:
            logger.info("The default version has other columns, so it was not compared.")
            return None
        name = find_name(output.name, columns.outputs)

        def ask(rows: Indices) -> list[str]:
            texts = [self._lesson.encoded.texts[row] for row in output.labels.rows[rows]]
            vectors = cached_vectors(texts, part(ENCODER, files), self._context)
            model = self._incumbent()
            answers = model.probabilities(texts, vectors)[name].argmax(axis=1)
            return [model.classes[name][answer] for answer in answers]

        seen = files.get(SEEN.format(columns.outputs.index(name)))
        return compare_with_incumbent(classifier, examples, seen, ask)

    def _load_incumbent(self) -> TicketClassifier:
        return TicketClassifier(self._context.incumbent or {}, self._context.device)

    def _progress(self, outputs_done: float, doing: str) -> None:
        done = outputs_done / len(self._lesson.outputs)
        self._context.progress(ENCODING_SHARE + done * (1 - ENCODING_SHARE), doing)


def _class_weights(labels: Labels) -> Floats:
    """Small classes count about alike, and large ones by their size (Cui et al. 2019).

    So a rare class is not drowned, while ample data keeps its true odds. The mean over rows is 1.
    """
    sizes = np.array(list(labels.counts.values()))
    weights = -1 / np.expm1(-sizes / _AMPLE_CLASS_SIZE)
    scaled: Floats = (weights / np.average(weights, weights=sizes)).astype(np.float32)
    return scaled


def _log_classes(output: Output) -> None:
    labels = output.labels
    logger.info(
        "Output %s: %d classes in %d rows. Set aside: %d thin classes and %d empty labels.",
        output.name,
        len(labels.counts),
        len(labels.rows),
        len(labels.set_aside),
        labels.empty,
    )
