"""The same photos and texts through each interface, few and many.

python -m benchmarks.interfaces --data ../shared/data
"""

import json
import subprocess
import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.common import command_line, read_rows, timed
from benchmarks.images_photos import WEB, Photos
from benchmarks.load_client import request, send_all
from benchmarks.race import in_turns
from benchmarks.server import running_server
from benchmarks.text import native_features, sap_features
from benchmarks.text_races import endless
from sfumato_models.catalog.resnet import PREPROCESSING
from sfumato_models.inputs.file import InputFile
from sfumato_models.inputs.images import read_image


def as_form(path, photos):
    return request(path, files=[("files", ("photo.jpg", photo)) for photo in photos])


def as_tensor(photos):
    """Its client decodes and resizes, before the clock starts."""
    pixels = np.stack([read_image(InputFile.from_bytes("", one), PREPROCESSING) for one in photos])
    tensor = {"name": "pixels", "shape": pixels.shape, "datatype": "UINT8"}
    header = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": pixels.size}}]})
    return request(
        "/v2/models/resnet-50/infer",
        content=header.encode() + pixels.tobytes(),
        headers={"Inference-Header-Content-Length": str(len(header))},
    )


def by_http(server, make_request, items):
    return send_all(server.url, [make_request(items)], 1).seconds


def by_command(server, options, suffix, items):
    with tempfile.TemporaryDirectory() as folder:
        for number, item in enumerate(items):
            content = item.encode() if isinstance(item, str) else item
            Path(folder, f"{number}{suffix}").write_bytes(content)
        command = [sys.executable, "-m", "sfumato", "predict", folder, "--json", *options]
        run = partial(subprocess.run, env=server.environment, check=True, capture_output=True)
        return timed(run, command)[1]


def compare(work, measures, fresh, counts):
    in_turns(measures, partial(fresh, 1), rounds=1)  # loads the model
    for count in counts:
        seconds = in_turns(measures, partial(fresh, count))
        listed = ", ".join(f"{name} {1000 * taken:,.0f}" for name, taken in seconds.items())
        print(f"{work}, {count:,} in a call (ms): {listed}", flush=True)


def main():
    data = command_line(__doc__).parse_args().data
    photos = Photos(data / "calibration-photos.zip")
    texts = endless([row["text"] for row in read_rows(data / "banking77/test.csv")])
    with running_server() as server:
        http = partial(partial, by_http, server)
        by_interface = {
            "native": http(partial(as_form, "/v1/images/classify")),
            "SAP": http(partial(as_form, "/api/v2/image/classification")),
            "tensors": http(as_tensor),
            "command": partial(by_command, server, [], ".jpg"),
        }
        compare("Labels of photos", by_interface, partial(photos.fresh, WEB), (1, 64))
        by_interface = {
            "native": http(native_features),
            "SAP": http(sap_features),
            "command": partial(by_command, server, ["--model", "minilm-en"], ".txt"),
        }
        compare("Vectors of texts", by_interface, lambda count: [*islice(texts, count)], (1, 1000))


if __name__ == "__main__":
    main()
