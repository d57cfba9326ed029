"""A small ONNX model on ONNX Runtime, with the plainest JSON that carries a row."""

import litserve
import numpy as np

from benchmarks.peers.serving import serve, session


class SmallModel(litserve.LitAPI):
    def __init__(self, path, **options):
        super().__init__(**options)
        self.path = path

    def setup(self, device):
        self.session = session(self.path)

    def decode_request(self, request):
        return np.array(request["row"], np.float32)

    def predict(self, rows):
        scores = self.session.run(None, {"rows": np.atleast_2d(rows)})[0]
        return scores if self.max_batch_size > 1 else scores[0]

    def encode_response(self, scores):
        return {"scores": scores.tolist()}


if __name__ == "__main__":
    serve(SmallModel)
