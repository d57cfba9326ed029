"""Text vectors, classification without training, language detection and similarity scoring.

python -m benchmarks.text --data ../shared/data
"""

import argparse
import csv
import json
import time
from pathlib import Path

import numpy as np

from benchmarks.server import checked, running_server
from sfumato_models.runtime.cores import available_cores

PEER_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
PEER_BATCH = 32
VECTORS, DIMENSIONS, NEIGHBOURS = 10_000, 2_048, 10


def read_labelled(path):
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    return [row[0] for row in rows], [row[1] for row in rows]


def timed(work, *args, **kwargs):
    started = time.perf_counter()
    result = work(*args, **kwargs)
    return result, time.perf_counter() - started


def predict(server, path, **request):
    return checked(server.http.post(f"/v1/texts/{path}", json=request))["predictions"]


def peer_encoder():
    """The usual way with no PyTorch: an exported graph, in padded batches sorted by length."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(PEER_REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = available_cores()
    graph = hf_hub_download(PEER_REPOSITORY, "onnx/model.onnx")
    session = onnxruntime.InferenceSession(graph, options)

    def encode(texts):
        order, vectors = np.argsort([len(text) for text in texts]), np.empty((len(texts), 384))
        for start in range(0, len(texts), PEER_BATCH):
            rows = order[start : start + PEER_BATCH]
            encodings = tokenizer.encode_batch([texts[row] for row in rows])
            ids = np.array([encoding.ids for encoding in encodings])
            mask = np.array([encoding.attention_mask for encoding in encodings])
            feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            vectors[rows] = (session.run(None, feeds)[0] * mask[..., None]).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return encode


def features(server, data):
    texts, _ = read_labelled(data / "banking77/test.csv")
    peer = peer_encoder()
    peer(texts[:PEER_BATCH])
    expected, peer_s = timed(peer, texts)
    print(f"Vectors of {len(texts):,} Banking77 texts")
    print(f"  {PEER_REPOSITORY} on ONNX Runtime, in process: {len(texts) / peer_s:.0f} texts/s")
    for model in ("minilm-en:1", "minilm-en:2"):
        predict(server, "features", texts=texts[:1], model=model)
        found, seconds = timed(predict, server, "features", texts=texts, model=model)
        cosine = np.vecdot([one["vector"] for one in found], expected).mean()
        alone = [timed(predict, server, "features", texts=[t], model=model)[1] for t in texts[:100]]
        print(
            f"  {model} through HTTP: {len(texts) / seconds:.0f} texts/s, {peer_s / seconds:.2f}x; "
            f"one text in {1e3 * np.median(alone):.1f} ms; mean cosine to the peer {cosine:.4f}"
        )


def labels(server, data):
    print("Classification from the label names alone")
    for name, model in [
        ("banking77/test.csv", "minilm-en"),
        ("clinc150/test.csv", "minilm-en"),
        ("xsid/en.test.csv", "minilm-en"),
        ("xsid/de.test.csv", "minilm-multilingual"),
    ]:
        texts, truth = read_labelled(data / name)
        names = sorted(set(truth))
        found = predict(server, "classify", texts=texts, labels=names, model=model, top_k=1)
        best = [one["results"][0] for one in found]
        accuracy = np.mean([one["label"] == label for one, label in zip(best, truth, strict=True)])
        score = np.mean([one["score"] for one in best])
        print(f"  {name}, {len(names)} labels, {model}: {accuracy:.1%}, mean score {score:.2f}")


def languages(server, data):
    print("Language detection")
    predict(server, "language", texts=["Hello"])
    for name, code in [
        ("banking77/test.csv", "en"),
        ("xsid/en.test.csv", "en"),
        ("xsid/de.test.csv", "de"),
    ]:
        texts, _ = read_labelled(data / name)
        found, seconds = timed(predict, server, "language", texts=texts)
        right = np.mean([one["language"] == code for one in found])
        print(f"  {name}: {right:.1%}, {len(texts) / seconds:,.0f} texts/s")


def similarity(server, _):
    import orjson
    from sklearn.neighbors import NearestNeighbors

    vectors = np.random.default_rng(0).random((VECTORS, DIMENSIONS), np.float32).astype(float)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, metric="cosine").fit(vectors)
    expected, peer_s = timed(search.kneighbors, return_distance=False)
    print(f"{VECTORS:,} simulated vectors of {DIMENSIONS:,} values, all against all")
    print(f"  scikit-learn, in process, from an array: {peer_s:.1f} s")
    rows = [{"id": index, "vector": vector} for index, vector in enumerate(vectors)]
    items = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)
    native = {"content": b'{"top_k": %d, "queries": %s}' % (NEIGHBOURS, items)}
    sap = {
        "files": {"texts": (None, b'{"0": %s}' % items)},
        "data": {"options": json.dumps({"numSimilarVectors": NEIGHBOURS})},
    }
    for path, request, key in [
        ("/v1/similarity", native, "matches"),
        ("/api/v2/similarity-scoring", sap, "similarVectors"),
    ]:
        with server.watching_memory() as memory:
            response, seconds = timed(server.http.post, path, **request)
        found = [[match["id"] for match in one[key]] for one in checked(response)["predictions"]]
        print(
            f"  {path}, from {len(items) >> 20} MB of JSON: {seconds:.1f} s, "
            f"{peer_s / seconds:.2f}x; {memory.growth_mb} MB more memory; "
            f"{np.mean(found == expected):.2%} the same neighbours"
        )


def main():
    parts = {part.__name__: part for part in (features, labels, languages, similarity)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    with running_server() as server:
        for name in arguments.only:
            parts[name](server, arguments.data)


if __name__ == "__main__":
    main()
