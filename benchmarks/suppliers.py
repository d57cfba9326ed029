"""Supplier ranking through a real server: accuracy, the health score's worth, and speed."""

import csv
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import mean, median

import numpy as np
from scipy.stats import spearmanr

from benchmarks.common import command_line, read_rows
from benchmarks.server import checked, running_server
from examples.suppliers.simulate import as_extracts, simulate, write_csv
from sfumato.demo.files import as_csv
from sfumato_models.suppliers.lateness_search import calibration_table
from sfumato_models.training.metrics import auc

TASK = "supplier-ranking"
CUT = date(2014, 5, 1)
YEAR = timedelta(days=365)
WAREHOUSE = "SCMS from RDC"
COLUMNS = {
    "order_id": "PO / SO #",
    "item": "ID",
    "supplier": "Vendor",
    "material_group": "Product Group",
    "material": "Item Description",
    "order_date": "PO Sent to Vendor Date",
    "due_date": "Scheduled Delivery Date",
    "delivery_date": "Delivered to Client Date",
    "ordered_quantity": "Line Item Quantity",
    "unit_price": "Pack Price",
}
CONTEXT = ["Country", "Shipment Mode", "Vendor INCO Term", "Fulfill Via"]


def day(row, role):
    for spelling in ("%d-%b-%y", "%m/%d/%y"):
        with suppress(ValueError):
            return datetime.strptime(row[COLUMNS[role]], spelling).date()
    return None


def is_late(row):
    return day(row, "delivery_date") > day(row, "due_date")


def placed(row):
    return day(row, "order_date") or day(row, "due_date")


def by_vendor(rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row["Vendor"]].append(row)
    return groups


def upload_rows(server, rows):
    server.upload("scms", {"scms.csv": as_csv(rows)})


def post(server, call, **request):
    return checked(server.http.post(f"/v1/suppliers/{call}", json=request))["predictions"]


def late_probability(server, row, groups, context):
    ordered = day(row, "order_date")
    [prediction] = post(
        server,
        "rank",
        model="scms",
        candidates=[row["Vendor"]],
        material_group=row["Product Group"] if row["Product Group"] in groups else None,
        material=row["Item Description"],
        quantity=float(row["Line Item Quantity"]),
        order_date=ordered and str(ordered),
        due_date=ordered and str(day(row, "due_date")),
        context={name: row[name] for name in context},
    )
    return prediction["late_probability"]


def measure_scms(server, rows):
    past = [row for row in rows if day(row, "due_date") < CUT]
    later = [row for row in rows if day(row, "due_date") >= CUT]
    late = np.array([is_late(row) for row in later])
    is_vendor = np.array([row["Vendor"] != WAREHOUSE for row in later])

    def show(name, predicted):
        print(
            f"  {name:24} AUC {auc(predicted, late):.3f}, without the warehouse "
            f"{auc(predicted[is_vendor], late[is_vendor]):.3f}; "
            f"Brier {np.mean((predicted - late) ** 2):.4f}"
        )

    print(f"SCMS: {len(past):,} lines due before {CUT}, {len(later):,} after (targets 0.82, 0.80)")
    rates = {vendor: mean(map(is_late, own)) for vendor, own in by_vendor(past).items()}
    overall = mean(map(is_late, past))
    show("plain mean", np.array([rates.get(row["Vendor"], overall) for row in later]))
    upload_rows(server, past)
    groups = {row["Product Group"] for row in past}
    for name, context in (("Sfumato, no context", []), ("Sfumato", CONTEXT)):
        server.train(TASK, "scms", "scms", {"columns": COLUMNS, "context": context})
        predicted = np.array([late_probability(server, row, groups, context) for row in later])
        show(name, predicted)
    samples = np.random.default_rng(0).choice(np.flatnonzero(is_vendor), (300, is_vendor.sum()))
    low, high = np.quantile([auc(predicted[rows], late[rows]) for rows in samples], [0.05, 0.95])
    print(f"  without the warehouse: {late[is_vendor].sum()} late lines, 90% {low:.2f}-{high:.2f}")
    print(f"  mean risk {predicted.mean():.3f}, observed {late.mean():.3f}; by band:")
    for band in calibration_table(predicted, late):
        print(
            "    {lines:5} lines, predicted {predicted:.3f}, observed {observed:.3f}".format(**band)
        )


def measure_health(server, rows):
    """Each year, score the suppliers of the past year, and see what became of them in the next."""
    upload_rows(server, rows)
    cases = []
    for year in range(2009, 2015):
        today = date(year, 4, 30)
        server.train(TASK, "scms", "scms", {"columns": COLUMNS, "today": str(today)})
        scores = {
            entry["supplier"]: entry["score"] for entry in post(server, "health", model="scms")
        }
        past = by_vendor(row for row in rows if today - YEAR < placed(row) <= today)
        coming = by_vendor(row for row in rows if today < placed(row) <= today + YEAR)
        for vendor in past.keys() - {WAREHOUSE}:
            settled = [row for row in past[vendor] if day(row, "due_date") < today]
            worsened = np.nan
            if settled and coming[vendor]:
                worsened = mean(map(is_late, coming[vendor])) > mean(map(is_late, settled)) + 0.05
            orders = len({row["PO / SO #"] for row in past[vendor]})
            cases.append((scores[vendor], orders, not coming[vendor], worsened))
    score, orders, dropped_out, worsened = np.array(cases, float).T
    print("Health score, AUC of a low score for the next year")
    for name, outcome in (("no order", dropped_out), ("late share up by over 5 points", worsened)):
        known, happened = ~np.isnan(outcome), outcome[~np.isnan(outcome)] > 0
        print(
            f"  {name}: {happened.sum()} of {known.sum()} supplier-years; health score "
            f"{auc(-score[known], happened):.2f}, order count {auc(-orders[known], happened):.2f}"
        )


def upload_tables(server, tables, folder):
    with ExitStack() as stack:
        paths = [write_csv(columns, folder / f"{name}.csv") for name, columns in tables.items()]
        server.upload("orders", {path.name: stack.enter_context(path.open("rb")) for path in paths})
    return paths


def measure_simulated(server, folder):
    def ranking(lines_each):
        # One seed gives the same suppliers, whatever the number of lines.
        simulation = simulate(lines=100 * lines_each, suppliers=100)
        upload_tables(server, {"orders": simulation.lines}, folder)
        server.train(TASK, "orders", "orders")
        return post(server, "rank", model="orders", top_k=100), simulation.quality

    long_run = {entry["supplier"]: entry["score"] for entry in ranking(1500)[0]}
    print("Simulated orders of 100 suppliers, Spearman with the true quality (target 0.95)")
    for lines_each in (20, 50, 100, 200):
        ranked, quality = ranking(lines_each)
        truth = [quality[entry["supplier"]] for entry in ranked]
        correlation = spearmanr([entry["score"] for entry in ranked], truth).statistic
        held = mean(e["interval"][0] <= long_run[e["supplier"]] <= e["interval"][1] for e in ranked)
        print(
            f"  {lines_each:4} lines a supplier: {correlation:.3f}; "
            f"{held:.0%} of intervals hold the long-run score"
        )


def timed_training(server):
    """Seconds from submission to deployment, and the peak memory of the job's process."""
    start = time.perf_counter()
    with server.watching_memory(jobs=True) as memory:
        server.train(TASK, "orders", "orders", {"context": ["shipping"]})
    return time.perf_counter() - start, memory.peak_mb / 1024


def plain_mean_seconds(path):
    """The least that anyone would do: each supplier's share of late lines, with `csv`."""
    start, late = time.perf_counter(), defaultdict(list)
    with path.open() as stream:
        for row in csv.DictReader(stream):
            late[row["supplier"]].append(row["delivery_date"] > row["due_date"])
    [sum(flags) / len(flags) for flags in late.values()]
    return time.perf_counter() - start


def median_ms(call):
    times = []
    for _ in range(300):
        start = time.perf_counter()
        call().raise_for_status()
        times.append(1000 * (time.perf_counter() - start))
    return median(times)


def measure_speed(server, folder):
    print("Speed (targets: 1,000,000 lines in 60 s and 2 GB; 1,000 candidates in 5 ms)")
    for lines, suppliers in ((100_000, 100), (1_000_000, 1000)):
        columns = simulate(lines, suppliers, materials=lines // 200).lines
        [path] = upload_tables(server, {"orders": columns}, folder)
        baseline = plain_mean_seconds(path)
        for form in ("one table", "SAP extracts"):
            if form == "SAP extracts":
                upload_tables(server, as_extracts(columns), folder)
            seconds, gigabytes = timed_training(server)
            print(
                f"  {lines:9,} lines as {form:12}: {seconds:5.1f} s "
                f"({seconds / baseline:.1f} times a plain mean), {gigabytes:.2f} GB"
            )
        measure_ranking(server, sorted(set(columns["supplier"])))


def measure_ranking(server, suppliers):
    order = {"model": "orders", "material": "M-101", "quantity": 500, "due_date": "2026-02-01"}
    order["context"] = {"shipping": "sea"}
    idle = median_ms(lambda: server.http.get("/healthz"))
    for name, more in (
        ("by default", {}),
        ("named, best 10", {"candidates": suppliers, "top_k": 10}),
        ("all returned", {"top_k": len(suppliers)}),
    ):
        took = median_ms(
            lambda more=more: server.http.post("/v1/suppliers/rank", json=order | more)
        )
        print(
            f"  {len(suppliers):9,} candidates, {name:14}: {took:5.2f} ms round trip "
            f"({took / idle:.1f} times /healthz)"
        )


def main():
    parts = ["scms", "health", "simulated", "speed"]
    arguments = command_line(__doc__, parts).parse_args()
    rows = read_rows(arguments.data / "scms-deliveries.csv")
    with running_server() as server, tempfile.TemporaryDirectory() as folder:
        for part, measure, argument in (
            ("scms", measure_scms, rows),
            ("health", measure_health, rows),
            ("simulated", measure_simulated, Path(folder)),
            ("speed", measure_speed, Path(folder)),
        ):
            if part in arguments.only:
                measure(server, argument)


if __name__ == "__main__":
    main()
