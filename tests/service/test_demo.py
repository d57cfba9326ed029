import shlex

import pytest

from benchmarks.server import Server
from sfumato.cli.exits import Exit
from sfumato.demo.customers import simulate_customers
from sfumato.demo.tickets import simulate_tickets
from tests.commands import Commands
from tests.every_task import TICKETS


@pytest.fixture(scope="module")
def sfumato(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("demo")) as server:
        sfumato = Commands(server)
        sfumato.greeting = sfumato("demo").stdout
        yield sfumato


@pytest.mark.parametrize("simulate", [simulate_customers, simulate_tickets])
def test_a_seed_settles_the_simulated_rows(simulate):
    assert simulate(20) == simulate(20) != simulate(20, seed=1)


def test_someone_elses_dataset_is_neither_replaced_nor_removed(server):
    sfumato, theirs = Commands(server), server.upload("simulated-tickets", {"mine.csv": TICKETS})
    assert "not the demo's own" in sfumato("demo", exits=Exit.REFUSED).stderr
    assert sfumato.json("demo", "--remove") == {"removed": []}
    assert server.api.datasets.get("simulated-tickets") == theirs
    server.api.datasets.delete("simulated-tickets")


@pytest.mark.external
class TestTheWholeDemo:
    def test_what_it_suggests_works(self, sfumato):
        suggested = [line for line in sfumato.greeting.splitlines() if line.startswith("  sfumato")]
        assert suggested
        for _, *arguments in map(shlex.split, suggested):
            assert sfumato(*arguments, exits=Exit.DRIFTED if "drift" in arguments else 0).stdout

    def test_every_model_has_a_report_and_an_answer(self, sfumato):
        row = [f"--set={name}={value}" for name, value in simulate_customers(1)[0].items()]
        questions = {"table": [*row, "--explain"], "ticket": ["--text=No wifi"], "supplier": []}
        for model in (model for model in sfumato.json("models") if not model["pretrained"]):
            assert model["name"].startswith("simulated-")
            assert model["task"] in sfumato("models", f"{model['name']}:1").stdout
            question = questions[model["task"].partition("-")[0]]
            assert len(sfumato("predict", "-m", model["name"], *question).stdout.splitlines()) > 1

    def test_the_monitoring_pages_have_something_to_show(self, sfumato):
        assert sfumato.json("drift", "simulated-helpdesk")["status"] == "steady"
        assert sfumato.json("candidate", "simulated-churn")["candidate"]["calls"]
        assert sfumato.json("feedback", "simulated-helpdesk")

    def test_a_second_run_trains_nothing(self, sfumato):
        jobs = sfumato.json("jobs")
        sfumato("demo")
        assert sfumato.json("jobs") == jobs

    def test_it_can_be_removed(self, sfumato):
        sfumato("demo", "--remove")
        assert sfumato.json("jobs") == sfumato.json("datasets") == []
        assert all(model["pretrained"] for model in sfumato.json("models"))
