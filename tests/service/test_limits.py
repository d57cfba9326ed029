import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from benchmarks.server import Server, wait_for
from tests.brought_models import plain_image
from tests.samples import TEMPLE, as_bytes, zip_of

CLASSIFY = "/v1/images/classify"
DOT = plain_image("red")


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"max_request_mb": 1, "max_files": 2000, "max_unpacked_mb": 2, "max_pending_calls": 2}
    with Server(tmp_path_factory.mktemp("tight"), **limits, client_timeout_s=3) as server:
        yield server


def open_call(server, request, sent_bytes=None):
    """A socket on which all or the start of a request has been sent."""
    connection = socket.create_connection((request.url.host, request.url.port))
    connection.sendall(as_bytes(request)[:sent_bytes])
    return connection


def archive_call(server, count):
    archive = zip_of({f"{index}.png": DOT for index in range(count)})
    return server.http.build_request("POST", CLASSIFY, files={"files": archive})


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ([bytes(2 << 20)], "1 MB"),
        ([b"x"] * 2001, "2,000"),
        ([zip_of({str(index): b"" for index in range(2001)})], "2,000"),
        ([zip_of({"bomb.png": bytes(3 << 20)})], "2 MB"),
    ],
    ids=["body", "parts", "members", "unpacked"],
)
def test_past_a_limit_the_answer_names_it(tight, files, limit):
    response = tight.http.post(CLASSIFY, files=[("files", file) for file in files])
    assert response.status_code == 413
    assert f"limit of {limit}" in response.json()["detail"]


def test_a_chunked_body_is_counted_too(tight):
    response = tight.http.post(CLASSIFY, content=iter([bytes(1 << 19)] * 3))
    assert response.status_code == 413


def test_overload_is_refused_while_health_answers_and_stalled_clients_time_out(tight):
    with ExitStack() as stack:
        stalled = [stack.enter_context(open_call(tight, archive_call(tight, 1), -9)) for _ in "ab"]
        wait_for(lambda: tight.pending_calls() == 2)
        refusal = tight.http.post(CLASSIFY, files={"files": DOT})
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, "1")
        assert tight.http.get("/healthz").status_code == 200
        assert [connection.recv(12) for connection in stalled] == [b"HTTP/1.1 408"] * 2
    assert tight.http.post(CLASSIFY, files={"files": DOT}).status_code == 200


def test_a_single_call_passes_an_archive_whose_work_is_dropped_when_its_client_leaves(tight):
    with open_call(tight, archive_call(tight, 2000)):
        wait_for(lambda: tight.pending_calls() == 1)
        assert tight.http.post(CLASSIFY, files={"files": TEMPLE}).status_code == 200
        assert tight.http.get("/healthz").status_code == 200
        assert tight.pending_calls() == 1
    wait_for(lambda: tight.pending_calls() == 0)
    wait_for(lambda: f"POST {CLASSIFY} 499" in tight.log, timeout_s=10)


def test_a_request_id_comes_back_and_is_logged(tight):
    response = tight.http.get("/v1/models/no%0Asuch", headers={"X-Request-ID": "trace-7"})
    assert response.headers["x-request-id"] == response.json()["request_id"] == "trace-7"
    wait_for(lambda: "[trace-7] GET /v1/models/no%0Asuch 404" in tight.log, timeout_s=10)


def test_sigterm_finishes_running_calls(tight):
    with tight.client(tight.key) as client, ThreadPoolExecutor() as pool:
        running = pool.submit(client.send, archive_call(tight, 30))
        wait_for(lambda: tight.pending_calls() == 1 or running.done())
        assert tight.stop(signal.SIGTERM) == 0
        assert len(running.result().json()["predictions"]) == 30
