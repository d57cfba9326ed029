"""Forecasts and change points through a real server: three classic series, and simulated ones."""

import csv
import time

import numpy as np

from benchmarks.common import command_line
from benchmarks.series_simulated import CHANGES, PERIODS, STEADY, WANDERING, with_change
from benchmarks.server import checked, running_server
from sfumato_models.series.forecasting import seasonal_naive

# The sunspots have no yearly season, so both a year and a cycle of eleven are held out.
CLASSICS = (
    ("airline-passengers", 12),
    ("daily-min-temperatures", 365),
    ("monthly-sunspots", 12),
    ("monthly-sunspots", 132),
)
LENGTHS = (40, 200)
HORIZON = 12


def held_out(server, values, horizon, season, dates=None):
    """The answer, its mean error and the seasonal naive forecast's, and its intervals' coverage."""
    past, actual = values[:-horizon], values[-horizon:]
    request = {"values": past.tolist(), "dates": dates and dates[:-horizon], "horizon": horizon}
    answer = checked(server.http.post("/v1/series/forecast", json=request))
    value, lower, upper = (
        np.array([step[key] for step in answer["predictions"]])
        for key in ("value", "lower", "upper")
    )
    naive = seasonal_naive(past, horizon, season)
    coverage = np.mean((lower <= actual) & (actual <= upper))
    return answer, np.abs(actual - value).mean(), np.abs(actual - naive).mean(), coverage


def changes(server, values):
    answer = server.http.post("/v1/series/change-points", json={"values": values.tolist()})
    return checked(answer)["predictions"]


def classics(server, arguments, rng):
    print(
        "| Series | Held out | Season found | MAE | Seasonal naive | 80% intervals cover | Time |"
    )
    for name, season in CLASSICS:
        with (arguments.data / "timeseries" / f"{name}.csv").open(newline="") as file:
            dates, values = zip(*list(csv.reader(file))[1:], strict=True)
        started = time.perf_counter()
        answer, error, naive, cover = held_out(
            server, np.array(values, float), season, season, dates
        )
        print(
            f"| {name} | {season} | {answer['period']} | {error:.2f} | {naive:.2f} | {cover:.0%} "
            f"| {time.perf_counter() - started:.1f} s |"
        )


def forecasts(server, arguments, rng):
    print(f"\n| Simulated, of {LENGTHS} values | MAE / naive | Coverage | Right season, or none |")
    everything = []
    for kind, simulate in (STEADY | WANDERING).items():
        rows, period = [], PERIODS.get(kind)
        for length in LENGTHS * (arguments.count // len(LENGTHS)):
            values = simulate(rng, length + HORIZON).astype(float)
            answer, *figures = held_out(server, values, HORIZON, period or 1)
            rows.append([*figures, answer["period"] == period])
        error, naive, coverage, right = np.mean(rows, axis=0)
        everything.append([error / naive, coverage, right])
        print("| {} | {:.2f} | {:.0%} | {:.0%} |".format(kind, *everything[-1]))
    print("| all | {:.2f} | {:.0%} | {:.0%} |".format(*np.mean(everything, axis=0)))


def change_points(server, arguments, rng):
    def shares(is_hit):
        return [np.mean([is_hit(length) for _ in range(arguments.count)]) for length in LENGTHS]

    def is_found(kind, length):
        values, index = with_change(rng, length, kind)
        near = [one for one in changes(server, values) if abs(one["index"] - index) <= length / 10]
        return any(kind.startswith(one["kind"]) for one in near)

    print(f"\n| Without a change | A change is reported, in {LENGTHS} values |")
    alarms = []
    for kind, simulate in STEADY.items():
        alarms.append(shares(lambda n, simulate=simulate: bool(changes(server, simulate(rng, n)))))
        print("| {} | {:.0%} | {:.0%} |".format(kind, *alarms[-1]))
    print("| all | {:.1%} | {:.1%} |".format(*np.mean(alarms, axis=0)))
    print(f"\n| With one change | Found within a tenth of the length, in {LENGTHS} values |")
    for kind in CHANGES:
        print("| {} | {:.0%} | {:.0%} |".format(kind, *shares(lambda n, k=kind: is_found(k, n))))


PARTS = {"classics": classics, "forecasts": forecasts, "change-points": change_points}


def main():
    parser = command_line(__doc__, PARTS)
    parser.add_argument("--count", type=int, default=40, help="Simulated series of each kind.")
    arguments = parser.parse_args()
    with running_server() as server:
        for name in arguments.only:
            PARTS[name](server, arguments, np.random.default_rng(2026))


if __name__ == "__main__":
    main()
