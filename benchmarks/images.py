"""Image classification over HTTP, in turns with LitServe. No server sees a photo twice.

python -m benchmarks.images --data ../shared/data
"""

import argparse
import http.client
import io
import json
import os
import socket
import statistics
import subprocess
import time
import venv
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil

from benchmarks.images_photos import CAMERA, WEB, Photos
from benchmarks.server import KEY, running_server, wait_for
from sfumato.settings import Settings
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.catalog.resnet import PREPROCESSING, RESNET_50
from sfumato_models.images.backbone import GRAPH, ImageBackbone, card_pixels
from sfumato_models.runtime.cores import available_cores, map_on_cores

CLIENTS = 8
ZIPPED_PHOTOS = 256
FLOAT, INT8 = 1, 2
_BOUNDARY = "the-one-part-of-this-form"
_HEADERS = {"APIKey": KEY, "Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}


def form(content):
    """Made before the clock starts: the clients share the cores with the servers."""
    head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="files"; filename="a"\r\n\r\n'
    return head.encode() + content + f"\r\n--{_BOUNDARY}--\r\n".encode()


def send(url, forms):
    """One client on one connection. Returns the seconds that each call took."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    seconds = []
    for body in forms:
        start = time.perf_counter()
        connection.request("POST", "/v1/images/classify", body, _HEADERS)
        response = connection.getresponse()
        answer = response.read()
        seconds.append(time.perf_counter() - start)
        if response.status != 200 or any("error" in p for p in json.loads(answer)["predictions"]):
            raise RuntimeError(f"{url} answered {response.status}: {answer[:500]}")
    connection.close()
    return seconds


def photos_a_second(url, forms):
    unsent = iter(forms)
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(send, [url] * CLIENTS, [unsent] * CLIENTS))
    return len(forms) / (time.perf_counter() - start)


def latency_ms(url, forms):
    return statistics.median(send(url, forms)) * 1000


def zip_rate(url, photos):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, photo in enumerate(photos):
            archive.writestr(f"{number}.jpg", photo)
    (seconds,) = send(url, [form(buffer.getvalue())])
    return len(photos) / seconds


def bare_rate(model, photos):
    """As many runs of the graph, one on each core, which is its fastest way."""
    pixels = card_pixels(PREPROCESSING)
    start = time.perf_counter()
    list(map_on_cores(model.probabilities, [pixels] * len(photos)))
    return len(photos) / (time.perf_counter() - start)


def in_turns(measures, make_input, rounds):
    """Each measure's median. A round gives all of them the same input, in a changing order."""
    names = list(measures)
    figures = {name: [] for name in names}
    for number in range(rounds):
        work = make_input()
        first = number % len(names)
        for name in names[first:] + names[:first]:
            figures[name].append(measures[name](work))
    return {name: statistics.median(values) for name, values in figures.items()}


def report(work, unit, figures, target):
    """The ratio is of the first figure to the second."""
    ours, baseline, *_ = figures.values()
    listed = ", ".join(f"{name} {figure:.1f}" for name, figure in figures.items())
    print(f"{work} ({unit}): {listed}; ratio {ours / baseline:.2f} (target {target})", flush=True)


def peer_python():
    folder = Path(__file__).parents[1] / ".venv-peer"
    python = folder / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    requirements = Path(__file__).with_name("requirements.txt")
    shared = [f"{name}=={version(name)}" for name in ("onnxruntime", "pillow", "numpy")]
    install = [python, "-m", "pip", "install", "-q", "--disable-pip-version-check"]
    subprocess.run([*install, "-r", requirements, *shared], check=True)
    return python


@contextmanager
def running_peer(python, files):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = Path(__file__).with_name("images_peer.py")
    command = [python, script, files[GRAPH].path.parent, str(available_cores()), str(port)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    url = f"http://127.0.0.1:{port}"

    def is_ready():
        if process.poll() is not None:
            raise RuntimeError("The peer did not start.")
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    try:
        wait_for(is_ready)
        yield url
    finally:
        for member in [*process.children(recursive=True), process]:
            member.kill()
        process.wait()


def compare(urls, model, photos, rounds):
    def forms(size, count):
        return [form(photo) for photo in photos.fresh(size, count)]

    for url in urls.values():
        photos_a_second(url, forms(WEB, 2 * CLIENTS))
    cores = available_cores()
    for work, unit, measure, size, count, target in [
        ("640x480 JPEGs, 8 clients", "a second", photos_a_second, WEB, 60 * cores, "2.5 or more"),
        ("12 MP JPEGs, 8 clients", "a second", photos_a_second, CAMERA, 20 * cores, "3 or more"),
        ("one client", "ms", latency_ms, WEB, 25, "0.33 or less"),
    ]:
        measures = {name: partial(measure, url) for name, url in urls.items()}
        report(work, unit, in_turns(measures, partial(forms, size, count), rounds), target)
    measures = {
        "sfumato": partial(zip_rate, urls["sfumato"]),
        "bare graph": partial(bare_rate, model),
    }
    figures = in_turns(measures, partial(photos.fresh, WEB, ZIPPED_PHOTOS), rounds)
    report(f"{ZIPPED_PHOTOS} photos in one zip", "a second", figures, "0.9 or more")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has calibration-photos.zip")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    cache_dir = Settings().cache_dir
    python = peer_python()
    files = {number: pretrained_files(RESNET_50, number, cache_dir) for number in (FLOAT, INT8)}
    photos = Photos(arguments.data / "calibration-photos.zip")
    print(f"{available_cores()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    with ExitStack() as servers:
        urls = {
            "sfumato": servers.enter_context(running_server()).url,
            "peer": servers.enter_context(running_peer(python, files[FLOAT])),
            "peer on int8": servers.enter_context(running_peer(python, files[INT8])),
        }
        compare(urls, ImageBackbone(files[INT8], "cpu"), photos, arguments.rounds)


if __name__ == "__main__":
    main()
