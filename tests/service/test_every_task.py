"""What holds for all tasks, on the data folders that releases have written."""

import json
import shutil
from pathlib import Path

import pytest

from benchmarks.server import Server, checked
from sfumato_models.tasks import TRAINABLE
from tests.brought_models import deploy
from tests.every_task import CASES, train
from tests.released.write import BY_JOB, answers_of

FOLDERS = sorted((Path(__file__).parents[1] / "released").glob("format-*.zip"))
EVERY_TASK = pytest.mark.parametrize("task", TRAINABLE)
PROCESS_STATE = {"loaded", "provider", "precision"}


def assert_holds(actual, expected):
    """All that was expected is there, to rounding. A later release may add fields."""
    if isinstance(expected, dict):
        for key in expected.keys() - PROCESS_STATE:
            assert_holds(actual[key], expected[key])
    elif isinstance(expected, list):
        for pair in zip(actual, expected, strict=True):
            assert_holds(*pair)
    else:
        assert actual == pytest.approx(expected, abs=1e-4)


def server_on(folder, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("released"))
    shutil.unpack_archive(folder, server.data_dir)
    server.expected = json.loads((server.data_dir / "expected.json").read_text())
    return server


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda path: path.stem)
def released(request, tmp_path_factory):
    with server_on(request.param, tmp_path_factory) as server:
        yield server


@pytest.fixture(scope="module")
def latest(tmp_path_factory):
    with server_on(FOLDERS[-1], tmp_path_factory) as server:
        yield server


def test_a_released_folder_opens_whole_and_gives_the_same_answers(released):
    expected, get = released.expected, released.http.get
    for path, items in expected["lists"].items():
        assert_holds(checked(get(path))["items"], items)
    for path, document in expected.get("documents", {}).items():
        assert_holds(checked(get(path)), document)
    for path, text in expected.get("files", {}).items():
        assert get(path).text == text
    with released.client(expected["secret"]) as shop:
        assert_holds(answers_of(shop, expected["answers"]), expected["answers"])


def test_a_released_dataset_trains_the_next_version(released):
    assert released.train(BY_JOB, "orders", BY_JOB, deploy=False)["version"] == 2


@EVERY_TASK
def test_alone_equals_batched(latest, task):
    case = CASES[task]
    alone = [case.ask(latest.http, task, [item])[0] for item in case.items]
    assert_holds(case.ask(latest.http, task, case.items), alone)


@EVERY_TASK
def test_a_downloaded_version_answers_the_same_on_another_server(latest, http, task):
    case = CASES[task]
    deploy(http, f"moved-{task}", latest.http.get(f"/v1/models/{task}/versions/1/package").content)
    assert case.ask(http, f"moved-{task}", case.items) == case.ask(latest.http, task, case.items)


@EVERY_TASK
def test_the_same_data_and_seed_give_the_same_files(tmp_path, task):
    first, second = (
        {name: file.sha256 for name, file in train(task, tmp_path).files.items()} for _ in range(2)
    )
    assert first == second
