"""From a dataset of purchase orders to the files of a model, and its report."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sfumato_models.dataset import Dataset
from sfumato_models.drift.reference import Column, write_reference
from sfumato_models.errors import InputError
from sfumato_models.files import files_in
from sfumato_models.suppliers.arrays import Codes, Mask, to_date
from sfumato_models.suppliers.half_life import choose_half_life
from sfumato_models.suppliers.health_fit import assess
from sfumato_models.suppliers.judging import Judged, judge
from sfumato_models.suppliers.lateness_fit import Design, encode
from sfumato_models.suppliers.lateness_search import choose_settings
from sfumato_models.suppliers.lines import OrderLines
from sfumato_models.suppliers.measures import DEVIATIONS, Measure
from sfumato_models.suppliers.options import CRITERIA, RATINGS, SupplierOptions
from sfumato_models.suppliers.rated_lines import LineIds
from sfumato_models.suppliers.ratings import LineRatings, cluster_bounds, rate_lines
from sfumato_models.suppliers.reading import Orders, read_orders
from sfumato_models.suppliers.records import Records, Sum
from sfumato_models.suppliers.scoring import Scorer, Scores
from sfumato_models.suppliers.stored import (
    LINE_IDS,
    LINES,
    SPEC,
    Factor,
    Prior,
    Rules,
    Spec,
    write_arrays,
)
from sfumato_models.suppliers.tallying import tally
from sfumato_models.task import Trained, TrainingContext

logger = logging.getLogger(__name__)

_RULES = Rules(
    reserve=(0.05, 0.3),
    reserve_half_life_orders=4,
    ratings="rules",
    good_from=0.75,
    excellent_from=0.9,
    criterion_good_from=0.7,
    criterion_excellent_from=0.9,
)
_SUSPICIOUS_AUC = 0.99


@dataclass(frozen=True, slots=True)
class _LatenessResult:
    factors: list[Factor] | None
    report: dict[str, Any] | None


def train(dataset: Dataset, options: SupplierOptions, context: TrainingContext) -> Trained:
    folder = context.output_dir
    context.progress(0, "Reading the orders")
    orders = read_orders(dataset, options)
    lines = orders.lines
    logger.info("Used %d of %d rows.", orders.account["used"], orders.account["rows"])

    context.progress(0.4, "Scoring and rating each line")
    judged = judge(lines, orders.today, options.tolerances)
    if not judged.is_judged.any():
        raise InputError(_nothing_judged(orders, judged))
    ratings = rate_lines(lines.rating, judged, options)
    _save_lines(folder, lines, judged, ratings.codes)
    half_life = options.half_life_days or choose_half_life(
        lines, judged, options.weights, orders.today
    )
    records, priors = tally(lines, judged, ratings.codes, half_life)
    records.save(folder)
    rules, scores = _rate_suppliers(records, priors, ratings, options)
    reliability = scores.criteria[:, :3][:, scores.has_data[:3]]
    health = assess(
        lines,
        judged.share_of_order,
        reliability.mean(axis=1) if reliability.size else np.full(len(reliability), np.nan),
        orders.today,
    )
    if health:
        health[0].save(folder)

    context.progress(0.55, "Learning the risk of delay")
    is_late = judged.deviations[:, Measure.DELIVERY] > options.tolerances.late_days
    lateness = _learn_lateness(folder, orders, judged, is_late, records, options)
    spec = Spec(
        format=1,
        today=None if np.isnan(orders.today) else orders.today,
        weights=options.weights,
        rules=rules,
        priors=priors,
        factors=lateness.factors,
        late_cost=1 - judged.scores[is_late, Measure.DELIVERY].mean() if is_late.any() else 0.5,
        health_window_days=health[1] if health else None,
        suppliers=list(lines.supplier.values),
        supplier_names=orders.supplier_names,
        groups=list(lines.group.values),
        materials=list(lines.material.values),
        units=list(lines.unit.values),
    )
    (folder / SPEC).write_text(spec.model_dump_json(), encoding="utf-8")
    if len(grouped := lines.group.codes[lines.group.codes > 0]):
        write_reference(
            folder, [Column("material_group", grouped, lines.group.values, known_from=0)]
        )
    report = _report(orders, judged, ratings, rules, scores)
    report |= {"half_life_days": half_life, "late_probability": lateness.report}
    return Trained(files_in(folder), _metrics(report), report)


def _nothing_judged(orders: Orders, judged: Judged) -> str:
    unreadable = [
        f" {cells['field']} cannot be read in {cells['cells']} rows, first in {cells['first'][0]}."
        for table in orders.account["tables"]
        for cells in table["unreadable_cells"]
    ]
    return (
        f"None of the {len(orders.lines)} order lines can be judged on any criterion; "
        f"{judged.is_pending.sum()} are open and not yet due. Prices need an invoice, or two "
        f"suppliers of one material, unit and currency.{''.join(unreadable)}"
    )


def _save_lines(folder: Path, lines: OrderLines, judged: Judged, ratings: Codes) -> None:
    columns = {
        "order_id": lines.order_id.codes,
        "item": lines.item.codes,
        "supplier": lines.supplier.codes,
        "material_group": lines.group.codes,
        "material": lines.material.codes,
        "rating": ratings.astype(np.int8),
        "days": np.column_stack([lines.due_on, lines.received_on]).astype(np.float32),
        "deviations": judged.deviations.astype(np.float32),
    }
    latest_first = np.argsort(judged.age, kind="stable")
    write_arrays(folder / LINES, {name: column[latest_first] for name, column in columns.items()})
    ids = LineIds(orders=list(lines.order_id.values), items=list(lines.item.values))
    (folder / LINE_IDS).write_text(ids.model_dump_json(), encoding="utf-8")


def _rate_suppliers(
    records: Records, priors: list[Prior], ratings: LineRatings, options: SupplierOptions
) -> tuple[Rules, Scores]:
    """The rules for rating a supplier, and every supplier's scores over all its lines."""
    sums = records.sums(np.arange(len(records.by_supplier)), 0, 0)
    market = records.market(0, 0)[1]

    def score(rules: Rules) -> Scores:
        return Scorer(priors, rules).score(sums, market, options.weights)

    bounds = (1 / 3, 2 / 3) if ratings.source == "learned" else None
    if ratings.source == "clustering":
        has_history = sums[0, :, Measure.ANY, Sum.LINES] > 0
        bounds = cluster_bounds(score(_RULES).expected[has_history], options.seed)
    rules = _RULES
    if bounds:
        rules = _RULES.model_copy(
            update={
                "ratings": ratings.source,
                "good_from": bounds[0],
                "excellent_from": bounds[1],
                "criterion_good_from": 0.0,
                "criterion_excellent_from": 0.0,
            }
        )
    return rules, score(rules)


def _learn_lateness(
    folder: Path,
    orders: Orders,
    judged: Judged,
    is_late: Mask,
    records: Records,
    options: SupplierOptions,
) -> _LatenessResult:
    lines, late_days = orders.lines, options.tolerances.late_days
    has_outcome = ~np.isnan(judged.deviations[:, Measure.DELIVERY])
    if not has_outcome.any():
        return _LatenessResult(None, None)
    # Of the lines that are not yet due, only the punctual ones have an outcome so far.
    is_settled = has_outcome & (lines.due_on + late_days < orders.today)
    factors, examples = encode(lines, records.typical_log_quantity, is_late)
    examples = examples[is_settled if is_settled.any() else has_outcome]
    suppliers = len(lines.supplier.values)
    settings, validation = choose_settings(examples, suppliers, late_days, options.seed)
    logger.info("The risk of delay is learned from %d lines with %s.", len(examples), settings)
    Design(examples, suppliers).model(settings).save(folder)
    report = {
        "lines": len(examples),
        "late_lines": int(examples.is_late.sum()),
        "inputs": [factors[index].name for index in np.flatnonzero(examples.strengths.any(axis=0))],
        "settings": settings._asdict(),
        "validation": validation,
    }
    if validation is None:
        report["note"] = "There are too few lines to validate in time order, so defaults are used."
    elif options.context and (validation["model"]["auc"] or 0) > _SUSPICIOUS_AUC:
        report["note"] = "Delay is foreseen almost perfectly. Is all `context` known when ordering?"
    return _LatenessResult(factors, report)


def _report(
    orders: Orders, judged: Judged, ratings: LineRatings, rules: Rules, scores: Scores
) -> dict[str, Any]:
    lines = orders.lines
    known, misses = (~np.isnan(judged.scores)).sum(axis=0), judged.misses.sum(axis=0)
    today = to_date(orders.today)

    def by_rating(codes: Codes) -> dict[str, int]:
        return {rating: int((codes == code).sum()) for code, rating in enumerate(RATINGS)}

    return {
        "today": today and today.isoformat(),
        "input": orders.account,
        "lines": {
            "total": len(lines),
            "judged": int(judged.is_judged.sum()),
            "not_yet_due": int(judged.is_pending.sum()),
            "without_data": int((~judged.is_judged & ~judged.is_pending).sum()),
            "overdue": int((lines.is_open & judged.misses[:, Measure.DELIVERY]).sum()),
        },
        "suppliers": len(lines.supplier.values) - 1,
        "material_groups": len(lines.group.values) - 1,
        "currencies": lines.currency.sorted().values[1:],
        "measures": {
            name: {"lines": int(known[index]), "out_of_tolerance": int(misses[index])}
            for index, name in enumerate(DEVIATIONS)
        },
        "left_out": [
            name for name, known in zip(CRITERIA, scores.has_data, strict=True) if not known
        ],
        "ratings": {
            "source": ratings.source,
            "lines": by_rating(ratings.codes),
            "suppliers": by_rating(scores.rating[1:]),
            "good_from": round(100 * rules.good_from, 1),
            "excellent_from": round(100 * rules.excellent_from, 1),
            **ratings.details,
        },
    }


def _metrics(report: dict[str, Any]) -> dict[str, float]:
    metrics = {"lines": report["lines"]["judged"], "suppliers": report["suppliers"]}
    if validation := (report["late_probability"] or {}).get("validation"):
        for source, prefix in (("model", "late"), ("plain_mean", "plain_mean")):
            metrics |= {f"{prefix}_{name}": validation[source][name] for name in ("auc", "brier")}
    return {name: value for name, value in metrics.items() if value is not None}
