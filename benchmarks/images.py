"""The image calls beside LitServe, and beside what the graph and the processor can do."""

import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import onnx

from benchmarks.common import command_line
from benchmarks.images_photos import CAMERA, WEB, Photos, photo_request, zipped
from benchmarks.load_client import send_all
from benchmarks.race import Runner, in_turns, race, running_peer
from benchmarks.server import running_server
from sfumato.settings import Settings
from sfumato_models.catalog import CATALOG
from sfumato_models.catalog.cache import pretrained_files
from sfumato_models.files import StoredFile
from sfumato_models.graphs.builder import GraphBuilder
from sfumato_models.images.backbone import GRAPH, ImageBackbone, card_pixels
from sfumato_models.runtime.cores import available_cores, map_on_cores
from sfumato_models.runtime.onnx import load_graph

FLOAT, INT8 = 1, 2
RESNET_PRODUCTS = 4.09e9
ZIPPED_PHOTOS = 256
PATHS = {
    "classify": ("/v1/images/classify", "/api/v2/image/classification"),
    "features": ("/v1/images/features", "/api/v2/image/feature-extraction"),
}


def files_of(name, version):
    return pretrained_files(CATALOG[name], version, Settings().cache_dir)


def peer(servers, name, version, work):
    folder = files_of(name, version)[GRAPH].path.parent
    url = servers.enter_context(running_peer("images", folder=folder, work=work))
    return Runner(url, partial(photo_request, path="/predict"))


def fresh(photos, size, a_core):
    """A lone client is slower, so it gets fewer."""
    return lambda clients: photos.fresh(size, a_core * available_cores() // (1 + (clients == 1)))


def race_pretrained(server, photos, work):
    native, sap = (Runner(server.url, partial(photo_request, path=path)) for path in PATHS[work])
    with ExitStack() as servers:
        runners = {"sfumato": native, "peer": peer(servers, "resnet-50", FLOAT, work)}
        web = fresh(photos, WEB, 32)
        race(f"{work}, 640x480", runners | {"on SAP's path": sap}, web, aim=3)
        race(f"{work}, 12 megapixels", runners, fresh(photos, CAMERA, 16), aim=4)
        if work == "classify":
            runners["peer"] = peer(servers, "resnet-50", INT8, work)
            race("classify, 640x480, the peer on our int8 graph", runners, web, aim=1)


def race_retrained(server, photos):
    members = {f"{n % 6}/{n}.jpg": photo for n, photo in enumerate(photos.fresh(WEB, 36))}
    server.upload("cuts", {"cuts.zip": zipped(members)})
    server.train("image-classification", "cuts", "cuts")
    with ExitStack() as servers:
        runners = {
            "sfumato": Runner(server.url, partial(photo_request, model="cuts")),
            "peer": peer(servers, "dinov2-small", FLOAT, "retrained"),
        }
        race("retrained, 640x480", runners, fresh(photos, WEB, 20), aim=2)


def runs_a_second(run, value, count):
    """One run on each core, which is a graph's fastest way."""
    start = time.perf_counter()
    list(map_on_cores(run, [value] * count))
    return count / (time.perf_counter() - start)


def plain_products_a_second(side=1024):
    """What ONNX Runtime gets from this processor in int8 with nothing else to do."""
    graph, square = GraphBuilder("peak"), np.ones((side, side), np.uint8)
    left = graph.input("left", np.uint8, square.shape)
    product = graph.op("MatMulInteger", left, square.astype(np.int8))
    graph.output("product", product, np.int32, square.shape)
    with tempfile.NamedTemporaryFile() as file:
        onnx.save(graph.model(), file.name)
        run = load_graph(StoredFile.at(Path(file.name)), "cpu").run
    return side**3 * runs_a_second(run, {"left": square}, 200)


def compare_with_the_bare_graph(server, photos):
    model = ImageBackbone(files_of("resnet-50", INT8), "cpu")
    pixels = card_pixels(model.preprocessing)

    def in_one_zip(cuts):
        archive = zipped({f"{number}.jpg": photo for number, photo in enumerate(cuts)})
        return len(cuts) / send_all(server.url, [photo_request(archive)], 1).seconds

    measures = {
        f"{ZIPPED_PHOTOS} photos in one zip": in_one_zip,
        "the bare graph": lambda cuts: runs_a_second(model.probabilities, pixels, len(cuts)),
        "plain int8 matrix products": lambda _: plain_products_a_second() / RESNET_PRODUCTS,
    }
    for name, rate in in_turns(measures, partial(photos.fresh, WEB, ZIPPED_PHOTOS)).items():
        print(f"{name}: {rate:.1f} photos a second", flush=True)
    for count in (ZIPPED_PHOTOS, 10 * ZIPPED_PHOTOS):
        cuts = photos.fresh(WEB, count)
        with server.watching_memory() as memory:
            seconds = count / in_one_zip(cuts)
        print(f"a zip of {count}: {seconds:.1f} s, +{memory.growth_mb} MB", flush=True)


def main():
    cases = {
        "classify": partial(race_pretrained, work="classify"),
        "features": partial(race_pretrained, work="features"),
        "retrained": race_retrained,
        "bare": compare_with_the_bare_graph,
    }
    arguments = command_line(__doc__, cases).parse_args()
    photos = Photos(arguments.data / "calibration-photos.zip")
    with running_server() as server:
        for name in arguments.only:
            cases[name](server, photos)


if __name__ == "__main__":
    main()
