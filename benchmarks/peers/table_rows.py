"""LightGBM with its default settings, given each row as a pandas frame."""

import litserve
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.peers.serving import serve


class TableModel(litserve.LitAPI):
    def __init__(self, path, target, **options):
        super().__init__(**options)
        self.path, self.target = path, target

    def setup(self, device):
        frame = pd.read_csv(self.path)
        labels = frame.pop(self.target)
        self.types = {
            name: frame[name].astype("category").dtype
            for name in frame.select_dtypes(exclude="number")
        }
        self.model = LGBMClassifier(n_jobs=1, verbosity=-1).fit(frame.astype(self.types), labels)

    def decode_request(self, request):
        return request["row"]

    def batch(self, rows):
        return rows

    def predict(self, rows):
        frame = pd.DataFrame(rows if self.max_batch_size > 1 else [rows]).astype(self.types)
        scores = self.model.booster_.predict(frame, num_threads=1).tolist()
        return scores if self.max_batch_size > 1 else scores[0]

    def encode_response(self, score):
        return {"value": self.model.classes_[int(score > 0.5)], "score": score}


if __name__ == "__main__":
    serve(TableModel)
