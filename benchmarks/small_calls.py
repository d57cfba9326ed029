"""Calls whose cost is mostly the server's own: one row to a small ONNX model."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import onnx

from benchmarks.common import command_line
from benchmarks.load_client import request
from benchmarks.race import Runner, race, running_peer
from benchmarks.server import checked, running_server
from sfumato_models.graphs.builder import GraphBuilder

FEATURES, HIDDEN, CLASSES = 30, 64, 5
PEER_SETUPS = {"peer": {}, "peer batching": {"max_batch_size": 8, "batch_timeout": 0.001}}


def small_network(random):
    graph = GraphBuilder("small")
    values = graph.input("rows", np.float32, ["rows", FEATURES])
    first, second = (
        random.normal(size=shape).astype(np.float32)
        for shape in ((FEATURES, HIDDEN), (HIDDEN, CLASSES))
    )
    hidden = graph.op("Relu", graph.op("MatMul", values, first))
    scores = graph.op("Softmax", graph.op("MatMul", hidden, second))
    graph.output("scores", scores, np.float32, ["rows", CLASSES])
    return graph.model()


def as_tensor(row):
    tensor = {"name": "rows", "shape": [1, FEATURES], "datatype": "FP32", "data": row}
    return request("/v2/models/small/infer", json={"inputs": [tensor]})


def race_small_model(server, folder):
    random, path = np.random.default_rng(0), folder / "small.onnx"
    onnx.save(small_network(random), path)
    checked(server.http.post("/v1/models/small/versions", files={"file": path.read_bytes()}))
    checked(server.http.put("/v1/models/small/deployment", json={"version": 1}))
    with ExitStack() as peers:
        runners = {"sfumato": Runner(server.url, as_tensor)}
        for name, setup in PEER_SETUPS.items():
            url = peers.enter_context(running_peer("small_onnx", path=path, **setup))
            runners[name] = Runner(url, lambda row: request("/predict", json={"row": row}))

        def fresh(clients):
            return random.normal(size=(1000 + 150 * clients, FEATURES)).round(4).tolist()

        race("A small ONNX model", runners, fresh, aim=3)


def main():
    command_line(__doc__, reads_data=False).parse_args()
    # The peers log no calls either.
    with running_server(log_level="warning") as server, tempfile.TemporaryDirectory() as folder:
        race_small_model(server, Path(folder))


if __name__ == "__main__":
    main()
