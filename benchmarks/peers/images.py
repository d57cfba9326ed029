"""An image graph on ONNX Runtime, with the model card's preprocessing and perhaps a head."""

import json
from pathlib import Path

import litserve
import numpy as np
from PIL import Image

from benchmarks.peers.serving import serve, session

SHORT_SIDE = 256
CROP = 224


class ImageModel(litserve.LitAPI):
    """`work` is `classify`, `features`, or `retrained` for scikit-learn on the vectors."""

    def __init__(self, folder, work, **options):
        super().__init__(**options)
        self.folder, self.work = Path(folder), work

    def setup(self, device):
        self.session = session(self.folder / "model.onnx")
        self.labels = json.loads((self.folder / "config.json").read_bytes())["labels"]
        if self.work == "retrained":
            from sklearn.linear_model import LogisticRegression

            # A head's weights have no bearing on its speed.
            self.labels = list("abcdef")
            vectors = np.random.default_rng(0).normal(size=(6, 768))
            self.head = LogisticRegression().fit(vectors, self.labels)

    def decode_request(self, request):
        """The graph normalises, which spares the peer that step."""
        image = Image.open(request["files"].file).convert("RGB")
        width, height = (side * SHORT_SIDE // min(image.size) for side in image.size)
        image = image.resize((width, height), Image.Resampling.BICUBIC)
        left, top = (width - CROP) // 2, (height - CROP) // 2
        return np.asarray(image.crop((left, top, left + CROP, top + CROP)))[np.newaxis]

    def predict(self, pixels):
        output = "probabilities" if self.work == "classify" else "vector"
        (values,) = self.session.run([output], {"pixels": pixels})
        return (self.head.predict_proba(values) if self.work == "retrained" else values)[0]

    def encode_response(self, values):
        if self.work == "features":
            return {"predictions": [{"vector": values.tolist()}]}
        best = np.argsort(-values)[:5]
        results = [{"label": self.labels[index], "score": float(values[index])} for index in best]
        return {"predictions": [{"results": results}]}


if __name__ == "__main__":
    serve(ImageModel)
