"""Text vectors, classification without training, language detection and similarity scoring."""

import io
import json
from functools import partial

import numpy as np
import orjson
from sklearn.neighbors import NearestNeighbors

from benchmarks.common import command_line, read_rows, timed
from benchmarks.load_client import request
from benchmarks.peers.minilm import Encoder, hub_files
from benchmarks.race import ROUNDS, Runner
from benchmarks.server import checked, running_server
from benchmarks.text_races import help_desk, long_texts, race_texts, show_text_growth

VECTORS, DIMENSIONS, NEIGHBOURS = 10_000, 2_048, 10


def read_labelled(path):
    return zip(*(row.values() for row in read_rows(path)), strict=True)


def predict(server, path, **body):
    return checked(server.http.post(f"/v1/texts/{path}", json=body))["predictions"]


def native_features(texts):
    return request("/v1/texts/features", json={"texts": texts})


def sap_features(texts):
    parts = [("texts", (None, text)) for text in texts]
    return request("/ml/docfeatureextraction/inference_sync", files=parts)


def features(server, arguments):
    queries, _ = read_labelled(arguments.data / "banking77/test.csv")
    sample = list(queries[::10])
    found = [one["vector"] for one in predict(server, "features", texts=sample)]
    cosine = np.vecdot(found, Encoder(hub_files(), threads=1).encode(sample)).mean()
    print(f"Mean cosine to the peer's float vectors: {cosine:.4f}")
    runners = {
        "sfumato": Runner(server.url, native_features),
        "sfumato, SAP path": Runner(server.url, sap_features),
    }
    mails = long_texts(help_desk(arguments.data)[1])
    for work, texts in (("Vectors of Banking77 queries", queries), ("Vectors of mails", mails)):
        race_texts(work, runners, texts, 2, arguments.rounds)
    show_text_growth("Vectors", server, runners, queries)


def labels(server, arguments):
    print("Classification from the label names alone")
    for name, model in [
        ("banking77/test.csv", "minilm-en"),
        ("clinc150/test.csv", "minilm-en"),
        ("xsid/en.test.csv", "minilm-en"),
        ("xsid/de.test.csv", "minilm-multilingual"),
    ]:
        texts, truth = read_labelled(arguments.data / name)
        names = sorted(set(truth))
        found = predict(server, "classify", texts=texts, labels=names, model=model, top_k=1)
        best = [one["results"][0] for one in found]
        accuracy = np.mean([one["label"] == label for one, label in zip(best, truth, strict=True)])
        score = np.mean([one["score"] for one in best])
        print(f"  {name}, {len(names)} labels, {model}: {accuracy:.1%}, mean score {score:.2f}")


def languages(server, arguments):
    print("Language detection")
    predict(server, "language", texts=["Hello"])
    for name, code in [
        ("banking77/test.csv", "en"),
        ("xsid/en.test.csv", "en"),
        ("xsid/de.test.csv", "de"),
    ]:
        texts, _ = read_labelled(arguments.data / name)
        found, seconds = timed(predict, server, "language", texts=texts)
        right = np.mean([one["language"] == code for one in found])
        print(f"  {name}: {right:.1%}, {len(texts) / seconds:,.0f} texts/s")


def in_pieces(server, path, **body):
    """A call that is ready to send. Given a large body whole, httpx spends seconds copying it."""
    built = server.http.build_request("POST", path, **body)
    pieces = iter(partial(io.BytesIO(built.read()).read, 1 << 20), b"")
    return partial(server.http.post, path, content=pieces, headers=built.headers)


def similarity(server, _):
    for count in (VECTORS // 10, VECTORS):
        compare_neighbours(server, count)


def compare_neighbours(server, count):
    vectors = np.random.default_rng(0).random((count, DIMENSIONS), np.float32).astype(float)
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, metric="cosine").fit(vectors)
    expected, peer_s = timed(search.kneighbors, return_distance=False)
    print(f"{count:,} simulated vectors of {DIMENSIONS:,} values, all against all")
    print(f"  scikit-learn, in process, from an array: {peer_s:.2f} s")
    rows = [{"id": index, "vector": vector} for index, vector in enumerate(vectors)]
    items = orjson.dumps(rows, option=orjson.OPT_SERIALIZE_NUMPY)
    native = {"content": b'{"top_k": %d, "queries": %s}' % (NEIGHBOURS, items)}
    sap = {
        "files": {"texts": (None, b'{"0": %s}' % items)},
        "data": {"options": json.dumps({"numSimilarVectors": NEIGHBOURS})},
    }
    for path, body, key in [
        ("/v1/similarity", native, "matches"),
        ("/api/v2/similarity-scoring", sap, "similarVectors"),
    ]:
        send = in_pieces(server, path, **body)
        with server.watching_memory() as memory:
            response, seconds = timed(send)
        found = [[match["id"] for match in one[key]] for one in checked(response)["predictions"]]
        print(
            f"  {path}, from {len(items) >> 20} MB of JSON: {seconds:.2f} s, "
            f"{peer_s / seconds:.2f}x; {memory.growth_mb} MB more memory; "
            f"{np.mean(found == expected):.2%} the same neighbours"
        )


def main():
    parts = {part.__name__: part for part in (features, labels, languages, similarity)}
    parser = command_line(__doc__, parts)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    with running_server(log_level="warning") as server:
        for name in arguments.only:
            parts[name](server, arguments)


if __name__ == "__main__":
    main()
