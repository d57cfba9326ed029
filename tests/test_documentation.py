"""Runs the `sh` blocks of the README and of each page in docs/, top to bottom, on one server.

A block that needs more than a server and a few files is fenced as "```sh not-run".
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.server import Server
from tests.brought_models import CHANNEL_MEANS, COLOURS, exported, iris
from tests.commands import write_files
from tests.labelled_photos import photos
from tests.samples import TEMPLE, zip_of
from tests.topic_samples import THREE_DOCUMENTS

pytestmark = pytest.mark.external

REPOSITORY = Path(__file__).parents[1]
EXAMPLES = REPOSITORY / "examples"
PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]

# Nothing else is on the path, so a block that lacks its mark cannot install or delete anything.
PROGRAMS = ("base64", "bash", "cat", "curl", "jq", "sleep", "zip")

# A reader waits for a job before the next call, and so does `curl` here.
PRELUDE = """
set -euo pipefail
is_busy() { command curl -H APIKey:$KEY $URL/v1/jobs | jq -e 'any(.items[]; .finished_at | not)'; }
curl() { command curl "$@" && while is_busy > /dev/null; do sleep 0.2; done; }
sfumato() { "$PYTHON" -m sfumato "$@"; }
"""

DATASETS = {
    "photos": "photos",
    "tickets": "examples/tickets.csv",
    "simulated-tickets": "examples/tickets.csv",
    "subscribers": "examples/simulated-subscribers.csv",
    "orders": "examples/suppliers/simulated-orders.csv",
}
MODELS = {
    "helpdesk": (
        "ticket-classification",
        "tickets",
        {"inputs": ["subject", "body"], "outputs": ["team"]},
    ),
    "churn": ("table-classification", "subscribers", {"target": "churned"}),
    "suppliers": ("supplier-ranking", "orders", {}),
}
# The models that a page takes for granted, with the number of their versions.
ASSUMED = {
    "batch-scoring.md": {"helpdesk": 1},
    "command-line.md": {"helpdesk": 1, "churn": 1, "suppliers": 1},
    "monitoring.md": {"helpdesk": 2},
}


def commands_of(page):
    return "".join(re.findall(r"^```(?:sh|bash)\n(.*?)^```", page.read_text(), re.M | re.S))


def readers_files():
    """What the pages expect a reader to have."""
    from sklearn.linear_model import LogisticRegression

    flowers, species = iris()
    documents = {name: text.encode() for name, text in THREE_DOCUMENTS.items()}
    subscribers = (EXAMPLES / "simulated-subscribers.csv").read_bytes().splitlines(keepends=True)
    sales = "".join(f"2025-{month:02}-01,{100 + month * 7 % 5}\n" for month in range(1, 13))
    return {
        **photos(range(5), "photos/"),
        **photos(range(5), "waste/"),
        **photos([5], "new-photos/"),
        "tools.zip": zip_of(photos(range(5))),
        **{f"{name}.jpg": TEMPLE for name in ("bottle", "china", "new-photo", "photo", "saw")},
        **documents,
        **{f"articles/{name}": text for name, text in documents.items()},
        "letters.zip": zip_of(documents),
        "notes.txt": b"This is no photo.",
        **dict.fromkeys(("all-customers.csv", "new-customers.csv"), b"".join(subscribers[:4])),
        "march.csv": b"".join(subscribers[:100]),
        "new-tickets.csv": (EXAMPLES / "tickets.csv").read_bytes(),
        "orders.csv": (EXAMPLES / "suppliers" / "simulated-orders.csv").read_bytes(),
        "sales.csv": f"month,sales\n{sales}".encode(),
        "iris.onnx": exported(LogisticRegression(max_iter=500).fit(flowers, species), flowers[:1]),
        "resnet.onnx": CHANNEL_MEANS,
        "labels.txt": "\n".join(COLOURS).encode(),
        "manifest.json": b'{"labels": "labels.txt", "preprocessing": {}}',
    }


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = write_files(tmp_path_factory.mktemp("files"), readers_files())
    shutil.copytree(EXAMPLES, folder / "examples")
    return folder


@pytest.fixture(scope="module")
def own_server(tmp_path_factory, files):
    """Not the shared one, since the pages choose the names."""
    with Server(tmp_path_factory.mktemp("documentation")) as server:
        for name, path in DATASETS.items():
            server.api.datasets.put(name, files / path)
        yield server


@pytest.fixture(scope="module")
def environment(tmp_path_factory, own_server):
    """A reader's shell. Whatever address a page names, curl connects to the test's server."""
    address = own_server.url.removeprefix("http://")
    curl_options = f'connect-to = "::{address}"\nnoproxy = "*"\nfail-with-body\nno-progress-meter\n'
    home = write_files(
        tmp_path_factory.mktemp("home"),
        {
            ".curlrc": curl_options.encode(),
            ".local/share/sfumato/admin.key": own_server.key.encode(),
        },
    )
    for name in PROGRAMS:
        (home / name).symlink_to(shutil.which(name) or pytest.fail(f"Install {name}."))
    return own_server.environment | {
        **dict.fromkeys(("HOME", "CURL_HOME", "PATH"), str(home)),
        "PYTHON": sys.executable,
        "URL": own_server.url,
        "KEY": own_server.key,
    }


def provide(server, model, versions):
    """With version 1 as the default, whichever pages ran before."""
    task, dataset, options = MODELS[model]
    present = server.api.models.versions(model) if server.api.models.find(model) else []
    for _ in range(len(present), versions):
        server.train(task, dataset, model, options, deploy=False)
    server.api.models.deploy(model, 1)


@pytest.mark.parametrize("page", list(filter(commands_of, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed(page, own_server, environment, files, tmp_path):
    for model, versions in ASSUMED.get(page.name, {}).items():
        provide(own_server, model, versions)
    earlier = {job["id"] for job in own_server.api.jobs.list()}
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)

    script = ["bash", "-xc", PRELUDE + commands_of(page)]
    subprocess.run(script, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, check=True)

    jobs = [job for job in own_server.api.jobs.list() if job["id"] not in earlier]
    assert [job["error"] for job in jobs if job["status"] != "succeeded"] == []
