"""The server under full load, beside a job, at its limits, and with a large upload."""

import http.client
import io
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from benchmarks.common import command_line
from benchmarks.images_photos import WEB, Photos, photo_request, zipped
from benchmarks.load_client import send_all
from benchmarks.server import Server, running_server, wait_for

CALLS, CLIENTS = 150, 16


def classify(server, files, clients=1):
    return send_all(server.url, map(photo_request, files), clients)


def while_running(work, probe):
    """The times, in ms, of a probe that is repeated for as long as the work lasts."""
    times = []
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not running.done():
            start = time.perf_counter()
            probe()
            times.append((time.perf_counter() - start) * 1000)
            time.sleep(0.02)
        running.result()
    return f"median {np.median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}"


def start(folder, photos):
    began = time.perf_counter()
    with Server(folder) as server:
        classify(server, photos.fresh(WEB, 1))
        seconds = time.perf_counter() - began
        classify(server, photos.fresh(WEB, 200), CLIENTS)
        megabytes = psutil.Process(server.process.pid).memory_info().rss >> 20
    print(f"start to first label: {seconds:.1f} s; {megabytes} MB after 200 photos")


def under_load(server, photos):
    cuts = photos.fresh(WEB, 300)
    archive = zipped({f"{n}.jpg": photo for n, photo in enumerate(photos.fresh(WEB, 300))})
    health = while_running(
        lambda: classify(server, cuts, CLIENTS), lambda: server.http.get("/healthz")
    )
    print(f"/healthz beside {CLIENTS} clients: {health}")
    single = while_running(
        lambda: classify(server, [archive]), lambda: classify(server, [cuts.pop()])
    )
    print(f"one photo beside an archive: {single}")


def beside_a_job(server, photos):
    def p95_ms():
        # With pauses, as real traffic has, so that the job does get the cores in between.
        paced = (time.sleep(0.05) or photo for photo in photos.fresh(WEB, CALLS))
        return 1000 * np.percentile(classify(server, paced).call_seconds, 95)

    quiet = p95_ms()
    # Other photos on each run, or the job would find their vectors in the cache.
    salt = str(time.time()).encode()
    members = {f"{n % 2}/{n}.jpg": photo + salt for n, photo in enumerate(photos.fresh(WEB, 1500))}
    server.upload("busy", {"busy.zip": zipped(members)})
    job_id = server.submit("image-classification", "busy", "busy")
    wait_for(lambda: server.job(job_id)["progress"])
    busy = p95_ms()
    server.http.post(f"/v1/jobs/{job_id}/cancel").raise_for_status()
    print(
        f"p95 of one client: {quiet:.0f} ms alone, {busy:.0f} ms beside a job: {busy / quiet:.2f}"
    )


def at_the_limits(server):
    huge = io.BytesIO()
    Image.new("1", (12_000, 11_000)).save(huge, "PNG")
    for limit, files in {
        "257 MB": [bytes(257 << 20)],
        "10,001 files": [b"x"] * 10_001,
        "a zip of 10,001 files": [zipped({str(number): b"x" for number in range(10_001)})],
        "a zip of 1.1 GB unpacked": [zipped({str(n): bytes(110 << 20) for n in range(10)})],
        "132 megapixels": [huge.getvalue()],
    }.items():
        parts = [("files", file) for file in files]
        request = server.http.build_request("POST", "/v1/images/classify", files=parts)
        body, began = request.read(), time.perf_counter()
        # httpx itself takes two seconds to send the largest of these.
        with closing(http.client.HTTPConnection(request.url.host, request.url.port)) as connection:
            connection.request("POST", request.url.path, body, dict(request.headers))
            status = connection.getresponse().status
        print(f"{limit}: {status} in {time.perf_counter() - began:.2f} s")


def large_upload(server, photos, folder, gigabytes):
    photo, path = photos.fresh(WEB, 1)[0].ljust(2 << 20), Path(folder, "large.tar")
    with tarfile.open(path, "w") as archive:
        for number in range(int(gigabytes * 512)):
            member = tarfile.TarInfo(f"{number % 2}/{number}.jpg")
            member.size = len(photo)
            archive.addfile(member, io.BytesIO(photo))
    began = time.perf_counter()
    with path.open("rb") as stream, server.watching_memory() as memory:
        server.upload("large", {"large.tar": stream})
    print(f"{gigabytes:g} GB dataset: {time.perf_counter() - began:.0f} s, +{memory.growth_mb} MB")


def main():
    parser = command_line(__doc__)
    parser.add_argument("--gigabytes", type=float, default=1, help="of the large upload")
    arguments = parser.parse_args()
    photos = Photos(arguments.data / "calibration-photos.zip")
    with tempfile.TemporaryDirectory() as folder, running_server() as server:
        wait_for(lambda: server.http.get("/readyz").is_success)
        start(folder, photos)
        under_load(server, photos)
        beside_a_job(server, photos)
        at_the_limits(server)
        large_upload(server, photos, folder, arguments.gigabytes)


if __name__ == "__main__":
    main()
