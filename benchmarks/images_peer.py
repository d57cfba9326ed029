"""The peer: ResNet-50 on LitServe and ONNX Runtime, with one single-threaded worker a core.

Runs in the environment that `requirements.txt` describes, and imports nothing of the product.
"""

import json
import sys
from pathlib import Path

import litserve
import numpy as np
import onnxruntime
from PIL import Image

SHORT_SIDE = 256
CROP = 224


class Classifier(litserve.LitAPI):
    def __init__(self, folder):
        super().__init__(api_path="/v1/images/classify")
        self.folder = folder

    def setup(self, device):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.folder / "model.onnx", options)
        self.labels = json.loads((self.folder / "config.json").read_bytes())["labels"]

    def decode_request(self, request):
        """The model card's steps. The graph normalises, which spares the peer that one."""
        image = Image.open(request["files"].file).convert("RGB")
        width, height = (side * SHORT_SIDE // min(image.size) for side in image.size)
        image = image.resize((width, height), Image.Resampling.BICUBIC)
        left, top = (width - CROP) // 2, (height - CROP) // 2
        return np.asarray(image.crop((left, top, left + CROP, top + CROP)))[np.newaxis]

    def predict(self, pixels):
        return self.session.run(["probabilities"], {"pixels": pixels})[0][0]

    def encode_response(self, scores):
        best = np.argsort(-scores)[:5]
        results = [{"label": self.labels[index], "score": float(scores[index])} for index in best]
        return {"predictions": [{"results": results}]}


if __name__ == "__main__":
    folder, workers, port = sys.argv[1:]
    server = litserve.LitServer(
        Classifier(Path(folder)), accelerator="cpu", workers_per_device=int(workers)
    )
    server.run("127.0.0.1", port, log_level="warning", generate_client_file=False)
