"""Float MiniLM the usual way with no PyTorch: an exported graph, in batches sorted by length."""

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

WINDOW, DIMENSIONS = 256, 384
# Small batches waste little on padding. Batches of 32 texts take 1.3 to 2.5 times as long.
TOKENS_A_BATCH = 160


def hub_files():
    from huggingface_hub import hf_hub_download

    names = ("onnx/model.onnx", "tokenizer.json")
    return [hf_hub_download("Xenova/all-MiniLM-L6-v2", name) for name in names]


class Encoder:
    def __init__(self, files, threads):
        graph, tokenizer = files
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(graph, options)
        self.tokenizer = Tokenizer.from_file(tokenizer)
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(WINDOW)

    def encode(self, texts):
        """A long text is read to its end."""
        windows = [
            (row, window.ids)
            for row, first in enumerate(self.tokenizer.encode_batch_fast(texts))
            for window in (first, *first.overflowing)
        ]
        windows.sort(key=lambda window: len(window[1]))
        sums = np.zeros((len(texts), DIMENSIONS), np.float32)
        while windows:
            size = max(1, TOKENS_A_BATCH // len(windows[-1][1]))
            rows, tokens = zip(*windows[-size:], strict=True)
            del windows[-size:]
            ids = np.array([one + [0] * (len(tokens[-1]) - len(one)) for one in tokens])
            mask = np.sign(ids)
            feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            states = self.session.run(None, feeds)[0]
            np.add.at(sums, list(rows), (mask[:, None].astype(np.float32) @ states)[:, 0])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)
