"""What a model's stored counts say: its traffic, and whether its items have drifted."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Literal

from pydantic import BaseModel, Field

from sfumato.serving.traffic import (
    LATENCY,
    LATENCY_BINS_AN_OCTAVE,
    OUTCOMES,
    RETENTION,
    Traffic,
    start_of_step,
)
from sfumato.storage.blobs import Blobs
from sfumato.storage.tables import Version, now
from sfumato_models.drift.comparison import FEWEST_ITEMS, Finding, compare
from sfumato_models.drift.reference import REFERENCE, read_reference
from sfumato_models.drift.signals import CONFIDENCE, Signal
from sfumato_models.drift.watch import ITEMS, TOTALS, Counts, add_counts, no_counts

DriftStatus = Literal["drifted", "steady", "too_few_items", "no_reference"]

_SIGNALS_IN_SUMMARY = 3


class Latency(BaseModel):
    p50: float = Field(examples=[4.2])
    p95: float = Field(examples=[9.5])
    p99: float = Field(examples=[17.0])


class Share(BaseModel):
    label: str
    count: int
    share: float


class Output(BaseModel):
    name: str = Field(examples=["label"])
    predictions: list[Share] = Field(description="The commonest first. Numbers come as ranges.")
    confidence: list[Share] = Field(description="The best label's score, in ranges.")
    mean_confidence: float | None


class Calls(BaseModel):
    calls: int
    errors: int = Field(description="Calls that the server failed, with a 5xx status.")
    refused: int = Field(description="Calls that were at fault themselves, with a 4xx status.")


class Point(Calls):
    time: datetime = Field(description="When the step begins.")
    p50_ms: float | None
    p95_ms: float | None


class Usage(Calls):
    version: int
    latency_ms: Latency | None = Field(description="Of the calls that were answered.")
    items: int | None = Field(description="Photos, texts or rows, for a model that counts them.")
    outputs: list[Output]


class Drift(BaseModel):
    status: DriftStatus
    summary: str
    items: int
    signals: list[Finding] = Field(description="Those that have drifted come first.")


@dataclass(frozen=True)
class History:
    since: datetime
    step_s: int
    steps: Mapping[int, Mapping[datetime, Counts]]
    """By version, then by the start of the step."""

    @classmethod
    def read(cls, traffic: Traffic, name: str, span: timedelta) -> "History":
        """In the finest steps that reach that far back, from the start of the first."""
        span = min(span, max(RETENTION.values()))
        step_s = min(step_s for step_s, kept_for in RETENTION.items() if span <= kept_for)
        since = start_of_step(now() - span, step_s)
        steps = defaultdict[int, defaultdict[datetime, Counts]](lambda: defaultdict(no_counts))
        for row in traffic.steps(name, step_s, since):
            add_counts(steps[row.version][row.start], row.counts)
        return cls(since, step_s, steps)

    def usage(self, version: int) -> Usage:
        counts = self._total(version)
        names = [key.partition(":")[2] for key in counts if key.startswith("prediction:")]
        return Usage(
            **_calls(counts),
            version=version,
            latency_ms=_latency(counts[LATENCY]),
            items=counts[TOTALS].get(ITEMS),
            outputs=[_output(name, counts) for name in names],
        )

    def series(self, version: int) -> list[Point]:
        step, steps = timedelta(seconds=self.step_s), self.steps.get(version, {})
        times = (self.since + number * step for number in range((now() - self.since) // step + 1))
        return [_point(time, steps.get(time) or no_counts()) for time in times]

    def drift(self, version: Version, blobs: Blobs) -> Drift:
        counts = self._total(version.version)
        items, signals = counts[TOTALS][ITEMS], _reference(version, blobs)
        findings = compare(signals, counts)
        status, summary = _verdict(version, findings, items)
        return Drift(status=status, summary=summary, items=items, signals=findings)

    def _total(self, version: int) -> Counts:
        total = no_counts()
        for counts in self.steps.get(version, {}).values():
            add_counts(total, counts)
        return total


def _calls(counts: Counts) -> dict[str, int]:
    outcomes = counts[OUTCOMES]
    return {"calls": outcomes.total(), "errors": outcomes["errors"], "refused": outcomes["refused"]}


def _point(time: datetime, counts: Counts) -> Point:
    latency = _latency(counts[LATENCY])
    p50_ms, p95_ms = (latency.p50, latency.p95) if latency else (None, None)
    return Point(**_calls(counts), time=time, p50_ms=p50_ms, p95_ms=p95_ms)


def _latency(counts: Counter[str]) -> Latency | None:
    bins = sorted(counts, key=int)
    up_to = list(accumulate(counts[one] for one in bins))

    def quantile(share: float) -> float:
        found = next(one for one, sum in zip(bins, up_to, strict=True) if sum >= share * up_to[-1])
        return float(f"{2 ** (int(found) / LATENCY_BINS_AN_OCTAVE):.2g}")

    return Latency(p50=quantile(0.5), p95=quantile(0.95), p99=quantile(0.99)) if bins else None


def _output(name: str, counts: Counts) -> Output:
    key = f"confidence:{name}"
    predictions, confidence = counts[f"prediction:{name}"], counts[key]
    return Output(
        name=name,
        predictions=_shares(predictions, [label for label, _ in predictions.most_common()]),
        confidence=_shares(confidence, CONFIDENCE.labels[:-1] if confidence else []),
        mean_confidence=counts[TOTALS][key] / confidence.total() / 100 if confidence else None,
    )


def _shares(counts: Counter[str], labels: Sequence[str]) -> list[Share]:
    total = counts.total()
    return [Share(label=one, count=counts[one], share=counts[one] / total) for one in labels]


def _reference(version: Version, blobs: Blobs) -> list[Signal]:
    stored = next((blob for blob in version.files if blob["name"] == REFERENCE), None)
    return read_reference(blobs.local(stored)) if stored else []


def _verdict(version: Version, findings: Sequence[Finding], items: int) -> tuple[DriftStatus, str]:
    if not findings:
        advice = " Train the model again to get one." if version.source == "trained" else ""
        return "no_reference", f"This version has no record of its training data.{advice}"
    if items < FEWEST_ITEMS:
        return "too_few_items", f"A comparison needs {FEWEST_ITEMS} items, and there were {items}."
    moved = [finding.message for finding in findings if finding.message]
    if not moved:
        return "steady", f"Nothing in {items:,} items differs clearly from the training data."
    more = len(moved) - _SIGNALS_IN_SUMMARY
    rest = [f"And {more} more, listed in the signals."] if more > 0 else []
    return "drifted", " ".join(moved[:_SIGNALS_IN_SUMMARY] + rest)
