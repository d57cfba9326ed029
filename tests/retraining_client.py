"""Calls SAP's retraining service as its clients do."""

import io
import time

import numpy as np
from PIL import Image

from benchmarks.server import checked, wait_for

IMAGES = "/api/v2/image/retraining"
TEXTS = "/api/v2/text/retraining"


def coloured_photos(colours=("red", "blue")):
    """Simulated photos in SAP's layout, with the placeholder by which its app makes a folder."""
    files = {"training/dummy": b"0"}
    for colour in colours:
        for number, split in enumerate(["training"] * 3 + ["validation", "test"]):
            pixels = np.array(Image.new("RGB", (32, 32), colour))
            pixels[number] = 255
            Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
            files[f"{split}/{colour}/{number}.png"] = buffer.getvalue()
    return files


def submit(http, service, dataset, model, **options):
    backbone = {"backbone": "resnet-50"} if service == IMAGES else {}
    request = {"dataset": dataset, "modelName": model} | backbone | options
    return http.post(f"{service}/jobs", json=request)


def ended(http, service, job_id):
    def job_if_ended():
        time.sleep(0.1)
        job = checked(http.get(f"{service}/jobs/{job_id}"))
        return job["status"] in ("SUCCEEDED", "FAILED") and job

    return wait_for(job_if_ended, timeout_s=120)


def model_in_log(log):
    """The name and version, picked out the way that SAP's own app does."""
    words = log[log.index("Model is uploaded to repository with name ") :].split(" ")
    return words[7], words[10].split(".")[0]
