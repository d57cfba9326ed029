"""Runs inside the image: starts the server, and has every pretrained model answer.

Its argument is a file with the output of `buildah inspect`.
"""

import json
import os
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path
from urllib.request import Request, urlopen

from sfumato_models.catalog import CATALOG

PHOTO = (files("sklearn") / "datasets/images/china.jpg").read_bytes()


def call(method, path, body, content_type="application/json"):
    key = Path(os.environ["SFUMATO_DATA_DIR"], "admin.key").read_text().strip()
    headers = {"APIKey": key, "Content-Type": content_type}
    with urlopen(Request(f"http://127.0.0.1:8000{path}", body, headers, method=method)) as answer:
        return json.load(answer)


def wait_until_healthy(server, health_check):
    deadline = time.monotonic() + 120
    while subprocess.run(health_check, capture_output=True).returncode:
        if server.poll() is not None or time.monotonic() > deadline:
            sys.exit("The server did not become healthy.")
        time.sleep(1)


def classify_photo():
    head = b'--end\r\nContent-Disposition: form-data; name="files"; filename="china.jpg"\r\n\r\n'
    form = head + PHOTO + b"\r\n--end--\r\n"
    answer = call("POST", "/v1/images/classify", form, "multipart/form-data; boundary=end")
    return answer["predictions"][0]["results"][0]["label"]


def main():
    config = json.loads(Path(sys.argv[1]).read_text())["Docker"]["config"]
    if os.getuid() == 0:
        sys.exit("The image runs as root.")
    with subprocess.Popen([*config["Entrypoint"], "serve"]) as server:
        try:
            wait_until_healthy(server, config["Healthcheck"]["Test"][1:])
            if (label := classify_photo()) != "palace":
                sys.exit(f"A palace was classified as {label!r}.")
            for name, model in CATALOG.items():
                for version in model.versions:  # a deployment loads and runs its version
                    body = json.dumps({"version": version}).encode()
                    call("PUT", f"/v1/models/{name}/deployment", body)
        finally:
            server.terminate()
    print(f"The image is healthy as user {os.getuid()}, and serves {', '.join(CATALOG)}.")


if __name__ == "__main__":
    main()
