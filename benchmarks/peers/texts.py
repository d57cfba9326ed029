"""Text vectors from float MiniLM, and ticket classes from a scikit-learn pipeline over them."""

import json
import os
from itertools import islice
from pathlib import Path

import litserve
import numpy as np

from benchmarks.peers.minilm import DIMENSIONS, Encoder
from benchmarks.peers.serving import as_json, serve

TOP_K = 3


class TextModel(litserve.LitAPI):
    """`lesson` names a JSON file of training texts and each output's classes, for tickets."""

    def __init__(self, files, lesson=None, **options):
        super().__init__(**options)
        self.files, self.lesson = files, lesson

    def setup(self, device):
        self.encoder = Encoder(self.files, threads=int(os.environ["OMP_NUM_THREADS"]))
        if self.lesson:
            from benchmarks.peers.ticket_pipeline import TicketPipeline

            texts, classes = json.loads(Path(self.lesson).read_bytes())
            self.pipeline = TicketPipeline()
            features = self.pipeline.learn_features(texts, np.zeros((len(texts), DIMENSIONS)))
            for name, labels in classes.items():
                # A head's weights have no bearing on its speed, so one step is enough.
                self.pipeline.fit(name, features[: len(labels)], labels, max_iter=1)

    def decode_request(self, request):
        return request["texts"]

    def predict(self, calls):
        if self.max_batch_size == 1:
            return self.answers(calls)
        answers = iter(self.answers([text for texts in calls for text in texts]))
        return [list(islice(answers, len(texts))) for texts in calls]

    def answers(self, texts):
        vectors = self.encoder.encode(texts)
        if not self.lesson:
            return [{"vector": vector} for vector in vectors.tolist()]
        answers = [{} for _ in texts]
        for name, (labels, scores) in self.pipeline.probabilities(texts, vectors).items():
            for answer, row in zip(answers, scores, strict=True):
                best = np.argsort(-row)[:TOP_K]
                answer[name] = [{"label": str(labels[at]), "score": float(row[at])} for at in best]
        return answers

    def encode_response(self, answers):
        return as_json({"predictions": answers})


if __name__ == "__main__":
    serve(TextModel)
