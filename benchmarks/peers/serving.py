"""Starts a peer as LitServe's documentation advises, with one single-threaded worker a core."""

import json
import sys

import litserve
import onnxruntime
import orjson
from fastapi import Response


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def as_json(content):
    """FastAPI's own encoding would take a tenth of a large answer's time."""
    return Response(orjson.dumps(content), media_type="application/json")


def serve(api_class):
    """What `race.running_peer` passes on goes to the class: its own arguments, and LitAPI's."""
    port, workers, fast_queue, arguments = json.loads(sys.argv[1])
    server = litserve.LitServer(
        api_class(**arguments),
        accelerator="cpu",
        workers_per_device=workers,
        fast_queue=fast_queue,
        timeout=False,
    )
    server.run("127.0.0.1", port, log_level="warning", generate_client_file=False)
