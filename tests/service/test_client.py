import http.server
import os
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
import typing
from contextlib import contextmanager
from datetime import date
from decimal import Decimal

import numpy as np
import pytest

from benchmarks.server import Server
from sfumato.client import ApiError, Client, InputError, NoKeyError, UnreachableError, shapes
from tests.brought_models import COLOUR_PACKAGE, plain_image
from tests.commands import write_files

NOTES = {f"{label}/{number}.txt": b"A note." for label in ("Müll", "glass") for number in range(3)}


@pytest.fixture(scope="module")
def client(server):
    return server.api


@pytest.fixture(scope="module")
def colours(client):
    version = client.models.upload("client-colours", ("colours.zip", COLOUR_PACKAGE))
    return client.models.deploy("client-colours", version["version"])["model"]


@contextmanager
def stranger(status=200, port=0, **headers):
    """Another program on this machine. It gives its address, and the headers that it was sent."""
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(dict(self.headers))
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"<html>")

    with http.server.HTTPServer(("127.0.0.1", port), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{listener.server_port}", seen
        finally:
            listener.shutdown()


def test_the_client_imports_nothing_heavy():
    script = "import sys, sfumato.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "pydantic", "sqlalchemy", "fastapi", "PIL"}.isdisjoint(loaded)


def test_every_shape_is_part_of_one_that_the_server_declares(http):
    schemas = http.get("/openapi.json").json()["components"]["schemas"].values()
    declared = [set(schema.get("properties", ())) for schema in schemas]
    for shape in filter(typing.is_typeddict, vars(shapes).values()):
        fields = set(shape.__annotations__)
        if "name" in shape.__optional_keys__:  # those of an item that cannot be read
            fields -= {"name", "error"}
        assert any(fields <= known for known in declared), shape


def test_an_error_carries_the_servers_words(client, server):
    with pytest.raises(ApiError, match="There is no job 'none'") as raised:
        client.jobs.get("none")
    assert raised.value.status == 404
    assert raised.value.request_id


def test_a_folder_is_uploaded_with_its_labels_and_without_what_is_hidden(client, tmp_path):
    write_files(tmp_path, NOTES | {".git/config": b"secret", ".env": b"secret"})
    (tmp_path / "glass" / "circle").symlink_to(tmp_path)
    dataset = client.datasets.put("client/notes #1?", tmp_path)
    assert (dataset["name"], dataset["skipped"]) == ("client/notes #1?", [])
    assert dataset["classes"] == {"Müll": 3, "glass": 3}


def test_paths_keep_the_folders_that_tell_them_apart(client, tmp_path):
    write_files(tmp_path, NOTES)
    for paths in (tmp_path.iterdir(), tmp_path.glob("*/*.txt")):
        assert client.datasets.put("client-paths", *paths)["classes"] == {"Müll": 3, "glass": 3}


def test_a_name_that_is_not_utf_8_is_read_as_the_server_reads_it(client, tmp_path):
    write_files(tmp_path, {os.fsdecode(name.encode("cp1252")): NOTES[name] for name in NOTES})
    assert client.datasets.put("client-cp1252", tmp_path)["classes"] == {"Müll": 3, "glass": 3}


def test_an_upload_is_not_held_in_memory(client, tmp_path):
    with (write_files(tmp_path, NOTES) / "glass" / "film.mp4").open("wb") as film:
        film.truncate(48 << 20)
    sent = []
    tracemalloc.start()
    client.datasets.put("client-large", tmp_path, on_progress=lambda *now: sent.append(now))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    client.datasets.delete("client-large")
    assert peak < 12 << 20
    assert sent[0][0] < sent[-1][0] == sent[-1][1]


def test_a_downloaded_version_can_be_uploaded(client, colours, tmp_path):
    client.models.download(colours, 1, tmp_path / "colours.zip")
    assert client.models.upload("client-moved", tmp_path / "colours.zip")["version"] == 1


def test_a_failed_download_leaves_the_old_file_and_nothing_else(client, colours, tmp_path):
    (target := tmp_path / "colours.zip").write_text("old")
    with pytest.raises(ApiError):
        client.models.download(colours, 99, target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_many_files_give_one_answer_even_if_a_whole_batch_is_unreadable(client, colours):
    files = [(f"{number}.jpg", b"junk") for number in range(300)] + [("red", plain_image("red"))]
    *unreadable, last = client.images.classify(*files, model=colours)["predictions"]
    assert [one["name"] for one in unreadable if one["error"]] == [name for name, _ in files[:-1]]
    assert last["results"][0]["label"] == "red"


def test_a_call_with_no_readable_file_fails(client, colours):
    with pytest.raises(ApiError, match="jpg is not a"):
        client.images.classify(("junk.jpg", b"junk"), model=colours)


def test_arrays_dates_and_nan_are_sent_as_json(client):
    values = np.array([1, 2, np.nan, 4, 5, 6, 7, 8])
    dates = [date(2025, 1, day) for day in range(1, 9)]
    (point,) = client.series.forecast(values, dates=dates, horizon=1)["predictions"]
    assert point["date"] == "2025-01-09"


@pytest.mark.parametrize(
    "values", [np.arange(16).reshape(8, 2)[:, 0], range(0, 16, 2), [*map(Decimal, range(0, 16, 2))]]
)
def test_a_column_of_an_array_a_range_and_decimals_are_sent_as_numbers(client, values):
    (point,) = client.series.forecast(values, horizon=1)["predictions"]
    assert point["value"] == pytest.approx(16, abs=0.5)


@pytest.mark.parametrize("value", [object(), "caf\udce9", 10**30])
def test_a_value_that_json_cannot_hold_is_refused(client, value):
    with pytest.raises(InputError, match="cannot be sent"):
        client.tables.predict([{"size": value}], model="any")


def test_an_empty_path_is_not_the_working_folder(client):
    with pytest.raises(InputError, match="empty"):
        client.datasets.put("client-unset", "")


@pytest.mark.parametrize("name", ["", "..", "x/deployment", "../keys/shop"])
def test_a_name_cannot_lead_to_another_call(client, name):
    with pytest.raises(InputError, match="cannot be a name"):
        client.models.delete(name)


def test_a_redirect_is_reported_and_the_key_does_not_follow_it():
    with (
        stranger() as (elsewhere, seen),
        stranger(307, Location=elsewhere) as (url, _),
        Client(url, "secret") as client,
        pytest.raises(ApiError, match=elsewhere),
    ):
        client.whoami()
    assert seen == []


def test_another_program_is_not_taken_for_a_server():
    with (
        stranger() as (url, _),
        Client(url, "secret") as client,
        pytest.raises(UnreachableError, match="is not Sfumato"),
    ):
        client.whoami()


def test_a_closed_port_is_unreachable():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with Client(url, "secret") as client, pytest.raises(UnreachableError, match=url):
            client.whoami()


class TestOnTheServersMachine:
    @pytest.fixture(autouse=True)
    def _environment(self, server, monkeypatch):
        monkeypatch.setenv("SFUMATO_DATA_DIR", str(server.data_dir))
        monkeypatch.setenv("SFUMATO_API_KEY", server.key)
        for name in ("SFUMATO_URL", "SFUMATO_KEY"):
            monkeypatch.delenv(name, raising=False)

    def test_its_address_needs_no_key(self, server):
        with Client(server.url.replace("127.0.0.1", "localhost")) as client:
            assert client.whoami()["name"] == "admin"

    def test_another_address_never_gets_the_admin_key(self):
        with stranger() as (url, seen), pytest.raises(NoKeyError, match="SFUMATO_KEY"):
            Client(url).whoami()
        assert seen == []

    def test_a_proxy_never_gets_the_admin_key(self, monkeypatch):
        with stranger() as (proxy, seen):
            monkeypatch.setenv("http_proxy", proxy)
            monkeypatch.setenv("no_proxy", "")
            with Client() as client:
                assert client.whoami()["name"] == "admin"
        assert seen == []

    def test_the_key_goes_to_its_server_and_not_to_whatever_takes_the_port_next(
        self, tmp_path, monkeypatch
    ):
        server = Server(tmp_path, api_key="").start()
        monkeypatch.setenv("SFUMATO_DATA_DIR", str(server.data_dir))
        try:
            client = Client()
            assert client.whoami()["name"] == "admin"
        finally:
            server.stop(signal.SIGKILL)
        with client, stranger(port=int(server.url.rpartition(":")[2])) as (_, seen):
            for attempt in (client.whoami, client.whoami, Client):
                with pytest.raises(UnreachableError):
                    attempt()
        assert seen == []
