"""Puts the simulated data on a server through its API, and takes it off again."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from sfumato.client import ApiError, Client
from sfumato.client.shapes import Json
from sfumato.demo.customers import simulate_customers
from sfumato.demo.files import as_csv
from sfumato.demo.suppliers import simulate, write_csv
from sfumato.demo.tickets import simulate_tickets
from sfumato_models.errors import InputError

_TICKETS, _ORDERS, _CUSTOMERS = "simulated-tickets", "simulated-orders", "simulated-customers"
_HELPDESK, _SUPPLIERS, _CHURN = "simulated-helpdesk", "simulated-suppliers", "simulated-churn"
_TEXT = {"inputs": ["subject", "body"]}
_ROWS_A_CALL = 10


class _Recipe(NamedTuple):
    task: str
    dataset: str
    versions: Sequence[Json]
    """The options of each."""


_MODELS = {
    _SUPPLIERS: _Recipe("supplier-ranking", _ORDERS, [{"context": ["shipping"]}]),
    _HELPDESK: _Recipe(
        "ticket-classification", _TICKETS, [_TEXT | {"outputs": ["team", "urgency"]}]
    ),
    "simulated-solutions": _Recipe(
        "ticket-recommendation", _TICKETS, [_TEXT | {"outputs": ["subject", "solution"]}]
    ),
    "simulated-themes": _Recipe("ticket-clustering", _TICKETS, [_TEXT | {"outputs": ["subject"]}]),
    _CHURN: _Recipe(
        "table-classification",
        _CUSTOMERS,
        [{"target": "left"}, {"target": "left", "ignore": ["region", "seats", "yearly_spend"]}],
    ),
    "simulated-spend": _Recipe(
        "table-regression", _CUSTOMERS, [{"target": "yearly_spend", "ignore": ["left"]}]
    ),
    "simulated-segments": _Recipe("table-clustering", _CUSTOMERS, [{"ignore": ["left"]}]),
    "simulated-outliers": _Recipe("table-outliers", _CUSTOMERS, [{"ignore": ["left"]}]),
}


_DATASETS: dict[str, Callable[[], bytes]] = {
    _TICKETS: lambda: as_csv(simulate_tickets(300)),
    _ORDERS: lambda: write_csv(simulate(lines=2400, suppliers=12).lines, io.BytesIO()).getvalue(),
    _CUSTOMERS: lambda: as_csv(simulate_customers(1500)),
}


class Demo:
    """It never changes or deletes what someone else keeps under one of its names."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def load(self, wait: Callable[[str, str], None]) -> list[str]:
        """Add what is missing. `wait` gets a job's id and model, and returns at its success."""
        for name in self._taken():
            raise InputError(f"{name!r} is not the demo's own. The demo needs that name.")
        for name, generate in _DATASETS.items():
            if not self._client.datasets.find(name):
                self._client.datasets.put(name, (f"{name}.csv", generate()))
        for name, recipe in _MODELS.items():
            self._train(name, recipe, wait)
        self._make_calls()
        return list(_MODELS)

    def remove(self) -> list[str]:
        client, taken = self._client, self._taken()
        models = [name for name in _MODELS if name not in taken and client.models.find(name)]
        datasets = [name for name in _DATASETS if name not in taken and client.datasets.find(name)]
        for job in client.jobs.list():
            if job["model"] in _MODELS.keys() - taken and job["dataset"] in _DATASETS:
                client.jobs.delete(job["id"])
        for name in models:
            with suppress(ApiError):  # none may be deployed
                client.models.undeploy(name)
            client.models.delete(name)
        for name in datasets:
            client.datasets.delete(name)
        return [*models, *datasets]

    def _taken(self) -> list[str]:
        """The demo's names under which there is something that the demo did not make."""
        client = self._client
        taken = [
            name
            for name in _DATASETS
            if (dataset := client.datasets.find(name))
            and [table["files"] for table in dataset["tables"]] != [[f"{name}.csv"]]
        ]
        return taken + [
            name
            for name, recipe in _MODELS.items()
            if client.models.find(name)
            and any(
                version["dataset"] != recipe.dataset or recipe.dataset in taken
                for version in client.models.versions(name)
            )
        ]

    def _train(self, name: str, recipe: _Recipe, wait: Callable[[str, str], None]) -> None:
        client = self._client
        trained = len(client.models.versions(name)) if client.models.find(name) else 0
        for options in recipe.versions[trained:]:
            job = client.jobs.submit(
                recipe.task, dataset=recipe.dataset, model=name, options=options
            )
            wait(job["id"], name)
        if client.models.get(name)["default_version"] is None:
            client.models.deploy(name, client.models.versions(name)[0]["version"])

    def _make_calls(self) -> None:
        """Traffic for the monitoring pages: the customers have drifted, and the tickets not."""
        client = self._client
        churn, newest = client.models.get(_CHURN), client.models.versions(_CHURN)[-1]["version"]
        if churn["candidate_version"] is None and churn["default_version"] != newest:
            client.monitoring.start_trial(_CHURN, newest, share=0.3)
        customers, tickets = (
            simulate_customers(1000, seed=1, trouble=2),
            simulate_tickets(300, seed=1),
        )
        for start in range(0, len(customers), _ROWS_A_CALL):
            client.tables.predict(customers[start : start + _ROWS_A_CALL], model=_CHURN)
        for start in range(0, len(tickets), _ROWS_A_CALL):
            client.tickets.classify(tickets[start : start + _ROWS_A_CALL], model=_HELPDESK)
        for group in ("Fasteners", "Bearings", "Packaging"):
            client.suppliers.rank({"material_group": group}, model=_SUPPLIERS)
        if not client.feedback.list(_HELPDESK, limit=1):
            columns = ("subject", "body", "team")
            client.feedback.add(
                _HELPDESK, [{key: one[key] for key in columns} for one in tickets[:3]]
            )
