"""The topics of a zip of documents."""

import io
import zipfile

import litserve
import numpy as np

from benchmarks.peers.nmf import factorise
from benchmarks.peers.serving import as_json, serve

TOP_K = 3


class Topics(litserve.LitAPI):
    def decode_request(self, request):
        with zipfile.ZipFile(io.BytesIO(request["files"].file.read())) as archive:
            texts = {
                name: archive.read(name).decode(errors="replace") for name in archive.namelist()
            }
        return texts, int(request["num_topics"])

    def predict(self, call):
        texts, count = call
        return texts, *factorise(texts.values(), count)

    def encode_response(self, found):
        names, weights, keywords = found
        best = np.argsort(-weights, axis=1)[:, :TOP_K]
        rows = zip(names, best.tolist(), np.take_along_axis(weights, best, 1).tolist(), strict=True)
        predictions = [
            {"name": name, "topics": ids, "scores": scores} for name, ids, scores in rows
        ]
        return as_json({"predictions": predictions, "keywords": keywords})


if __name__ == "__main__":
    serve(Topics)
