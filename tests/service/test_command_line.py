import os
import signal
import subprocess
import sys

import pytest

from benchmarks.server import wait_for
from sfumato.cli.answers import show_answer
from sfumato.cli.choosing import choose
from sfumato.cli.exits import Exit, UsageError
from tests.brought_models import COLOUR_PACKAGE, plain_image
from tests.commands import Commands, finished, started, write_files
from tests.every_task import ORDERS, TICKETS
from tests.labelled_photos import photos

HOSTILE = "[bold]x \x1b]0;title\x07\x1b[31m"


def _closed(row):
    """Small shops close, though not so surely that their size would count as a leak."""
    return "yes" if (row < 30) != (row % 9 == 4) else "no"


SHOPS = "size;rent;town;stars;closed\n" + "".join(
    f"{1000 + 37 * row},5;{row * 3};{'AB'[row % 2]};{row % 5};{_closed(row)}\n" for row in range(80)
)


@pytest.fixture(scope="module")
def sfumato(server):
    return Commands(server)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    tables = {"orders.csv": ORDERS, "tickets.csv": TICKETS, "shops.csv": SHOPS.encode()}
    others = {"red.png": plain_image("red"), "junk.png": b"junk", "colours.zip": COLOUR_PACKAGE}
    return write_files(tmp_path_factory.mktemp("files"), tables | others)


@pytest.fixture(scope="module")
def trained(sfumato, files):
    arguments = ("--model", "cli-shops", "--target", "closed", "--ignore", "rent", "--deploy")
    return sfumato("train", files / "shops.csv", *arguments)


@pytest.fixture(scope="module")
def colours(sfumato, files):
    sfumato("models", "upload", "cli-colours", files / "colours.zip")
    return sfumato.json("deploy", "cli-colours")["model"]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sfumato", "--help"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in loaded
    assert {"numpy", "pydantic", "httpx", "rich", "sqlalchemy"}.isdisjoint(loaded)


def test_the_local_server_needs_no_flags_on_any_port(server):
    assert "resnet-50" in finished(server.environment, "models")


def test_training_prints_the_report_and_deploys(trained):
    for words in ("table-classification", "right on", "What matters most", "is deployed"):
        assert words in trained.stdout


@pytest.mark.parametrize(
    ("name", "given", "task"),
    [
        ("shops.csv", {"target": "Town"}, "table-classification"),
        ("shops.csv", {"target": "rent"}, "table-regression"),
        ("orders.csv", {}, "supplier-ranking"),
        ("tickets.csv", {"inputs": ["body"], "target": "team"}, "ticket-classification"),
    ],
)
def test_the_obvious_task_is_picked(server, files, name, given, task):
    dataset = server.api.datasets.put("cli-obvious", files / name)
    assert choose(server.api, dataset, None, None, given)[0] == task


@pytest.mark.parametrize(
    ("name", "given", "advice"),
    [
        ("shops.csv", {}, "The columns are 'size'"),
        ("shops.csv", {"target": "stars"}, "--task table-regression"),
        ("tickets.csv", {"target": "team"}, "--input"),
    ],
)
def test_where_no_task_is_obvious_it_says_what_to_pass(server, files, name, given, advice):
    dataset = server.api.datasets.put("cli-unclear", files / name)
    with pytest.raises(UsageError, match=advice):
        choose(server.api, dataset, None, None, given)


def test_training_again_keeps_the_options_and_the_dataset(sfumato, files, trained):
    job = sfumato.json("train", files / "shops.csv", "-m", "cli-shops", "--no-wait")
    sfumato("jobs", "cancel", job["id"])
    assert (job["options"]["target"], job["options"]["ignore"]) == ("closed", ["rent"])
    assert job["dataset"] == sfumato.json("models", "cli-shops:1")["dataset"]
    assert sfumato.json("jobs", "watch", job["id"], exits=Exit.JOB)["job"]["status"] == "cancelled"


def test_training_never_replaces_a_dataset_unasked(sfumato, files):
    theirs = sfumato.json("datasets", "upload", "cli-theirs", files / "orders.csv")
    for more in ((), ("--dataset", "cli-theirs")):
        sfumato("train", files / "shops.csv", "-m", "cli-theirs", *more, exits=Exit.USAGE)
    assert sfumato.json("datasets", "cli-theirs") == theirs


def test_ctrl_c_cancels_the_job(server, files):
    with started(server.environment, "train", files / "orders.csv", "-m", "cli-stopped") as train:
        child = server.freeze_job()
        wait_for(lambda: "..." in (line := train.stderr.readline()) and "Uploading" not in line)
        train.send_signal(signal.SIGINT)
        assert train.wait(60) == Exit.INTERRUPTED
    assert [job["status"] for job in server.api.jobs.list(model="cli-stopped")] == ["cancelled"]
    child.wait(60)


def test_a_table_is_predicted_in_the_spelling_of_its_own_columns(sfumato, trained, tmp_path):
    (tmp_path / "new.csv").write_text('Size,town,stars\n"3,700",A,1\n"1,100.5",B,2\n')
    answer = sfumato.json("predict", tmp_path / "new.csv", "-m", "cli-shops")
    found = [(one["source"], one["value"]) for one in answer["predictions"]]
    assert found == [("new.csv, line 2", "no"), ("new.csv, line 3", "yes")]


def test_a_table_from_a_pipe_is_read_whole(sfumato, trained):
    reading, writing = os.pipe()
    os.write(writing, SHOPS.encode())
    os.close(writing)
    answer = sfumato.json("predict", f"/dev/fd/{reading}", "-m", "cli-shops")
    os.close(reading)
    assert len(answer["predictions"]) == 80


def test_a_flag_that_the_model_cannot_follow_is_refused(sfumato, files, trained):
    sfumato("predict", files / "shops.csv", "-m", "cli-shops", "--features", exits=Exit.USAGE)


def test_an_empty_path_is_not_the_working_folder(sfumato):
    assert "empty" in sfumato("train", "", "-m", "cli-unset", exits=Exit.USAGE).stderr


def test_the_inputs_that_a_ticket_lacks_are_shown(capsys):
    ticket = {"fields": {}, "needs_review": False, "missing_inputs": ["subject"]}
    show_answer({"model": "helpdesk", "version": 1, "predictions": [ticket]})
    assert "subject" in capsys.readouterr().out


def test_one_row_is_predicted_and_explained(sfumato, trained):
    row = ("--set", "size=1100", "--set", "town=A", "--set", "stars=1")
    assert "size +" in sfumato("predict", "-m", "cli-shops", *row, "--explain").stdout


@pytest.mark.external
def test_scoring_saves_a_file_and_leaves_no_dataset(sfumato, files, trained, tmp_path):
    before, out = sfumato.json("datasets"), tmp_path / "scored.csv"
    sfumato("score", files / "shops.csv", "-m", "cli-shops", "--out", out)
    assert len(out.read_text().splitlines()) == 81
    assert sfumato.json("datasets") == before
    sfumato("score", files / "shops.csv", "-m", "cli-shops", "--out", out, exits=Exit.USAGE)


def test_feedback_is_added_from_a_table_and_listed(sfumato, files, trained):
    assert len(sfumato.json("feedback", "add", "cli-shops", files / "shops.csv")) == 80
    assert "closed no" in sfumato("feedback", "cli-shops").stdout
    sfumato("feedback", "delete", "cli-shops", "--yes")
    assert sfumato.json("feedback", "cli-shops") == []


def test_a_candidate_is_tried_beside_the_default(sfumato, files, colours):
    sfumato("models", "upload", colours, files / "colours.zip")
    sfumato("deploy", colours, "--share", 0.25)
    assert "on 25% of the calls" in sfumato("candidate", colours).stdout
    sfumato("candidate", colours, "--end")
    sfumato("candidate", colours, exits=Exit.NOT_FOUND)


def test_a_forecast_finds_its_columns(sfumato, tmp_path):
    rows = "".join(f"{day:02}.03.2025;{day},5\n" for day in range(1, 21))
    (tmp_path / "sales.csv").write_text(f"Tag;Umsatz\n{rows}")
    (point,) = sfumato.json("forecast", tmp_path / "sales.csv", "--horizon", 1)["predictions"]
    assert (point["date"], point["value"]) == ("2025-03-21", pytest.approx(21.5, abs=0.6))


@pytest.mark.parametrize("row", ["soon,7", "2025-03-09,lots"])
def test_a_wrong_cell_in_a_series_is_named(sfumato, tmp_path, row):
    rows = "".join(f"2025-03-0{day},{day}\n" for day in range(1, 9))
    (path := tmp_path / "sales.csv").write_text(f"day,sales\n{rows}{row}\n")
    assert "line 10" in sfumato("forecast", path, "--horizon", 1, exits=Exit.REFUSED).stderr


def test_an_unreadable_item_shows_in_the_exit_code(sfumato, files, colours):
    both = (files / "red.png", files / "junk.png")
    lines = sfumato("predict", *both, "-m", colours, exits=Exit.SOME_ITEMS).stdout.splitlines()
    assert lines[1].split()[:2] == ["red.png", "red"]
    assert "junk.png is not a" in lines[2]


@pytest.mark.external
def test_documents_are_classified_around_one_that_is_not_text(sfumato, tmp_path):
    write_files(tmp_path, {"a.pdf": b"%PDF-1.7", "b.txt": b"My parcel has not arrived."})
    labels = ("--label", "delivery", "--label", "billing")
    pdf, letter = sfumato.json("predict", tmp_path, *labels, exits=Exit.SOME_ITEMS)["predictions"]
    assert "not plain text" in pdf["error"]
    assert letter["results"][0]["label"] == "delivery"


def test_an_ambiguous_table_names_the_flag_that_settles_it(sfumato, trained, tmp_path):
    (path := tmp_path / "new.csv").write_text("size;town;stars\n1.100;A;1\n")
    asking = ("predict", path, "-m", "cli-shops")
    assert "--read decimal=" in sfumato(*asking, exits=Exit.REFUSED).stderr
    assert sfumato.json(*asking, "--read", "decimal=,")["predictions"][0]["value"] == "yes"


def test_an_infer_key_predicts_and_nothing_more(sfumato, files, colours):
    secret = sfumato("keys", "create", "cli-shop", "-m", colours).stdout.strip()
    sfumato("predict", files / "red.png", "-m", colours, "--key", secret)
    sfumato("models", "--key", secret, exits=Exit.KEY)
    sfumato("keys", "revoke", "cli-shop", "--yes")
    sfumato("predict", files / "red.png", "-m", colours, "--key", secret, exits=Exit.KEY)


def test_a_script_must_say_yes_to_delete(sfumato, files):
    sfumato("datasets", "upload", "cli-kept", files / "shops.csv")
    assert "--yes" in sfumato("datasets", "delete", "cli-kept", exits=Exit.USAGE).stderr
    assert sfumato.json("datasets", "cli-kept")["rows"] == 80


def test_an_error_is_json_too(sfumato):
    error = sfumato.json("jobs", "none", exits=Exit.NOT_FOUND)
    assert error == {"error": "There is no job 'none'.", "exit_code": 5}


def test_users_text_is_neither_markup_nor_an_escape(sfumato, tmp_path):
    write_files(tmp_path, {f"{label}/1.txt": b"A note." for label in (HOSTILE, "plain")})
    shown = sfumato("datasets", "upload", "cli-odd", tmp_path).stdout
    said = sfumato("predict", tmp_path / HOSTILE / "none", exits=Exit.REFUSED).stderr
    assert all(r"[bold]x \x1b]0;title\x07\x1b[31m" in text for text in (shown, said))


@pytest.mark.external
def test_a_folder_of_photos_trains_a_classifier(sfumato, tmp_path):
    folder = write_files(tmp_path / "photos", photos(range(6)))
    job = sfumato.json("train", folder, "--model", "cli-photos", "--deploy")
    assert job["report"]["labels"] == ["blue", "green", "red"]
    answer = sfumato.json("predict", folder / "red", "--model", "cli-photos")
    assert {one["results"][0]["label"] for one in answer["predictions"]} == {"red"}
