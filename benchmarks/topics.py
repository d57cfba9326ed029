"""Topic detection through HTTP, against scikit-learn's TF-IDF and NMF in this process."""

import argparse
import random
import time
import zipfile
from pathlib import Path

import numpy as np
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.server import checked, running_server, wait_for
from sfumato_models.topics.keywords import coherence, diversity
from tests.samples import zip_of

TOPICS = 5
KEYWORDS = 10


def read_articles(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def simulated_articles(articles, count):
    """Each is the first half of one article and the second half of another of its section."""
    choose = random.Random(0).choice
    names = list(articles)
    peers = {part: [n for n in names if section(n) == part] for part in set(map(section, names))}
    simulated = {}
    for number in range(count):
        part = section(name := choose(names))
        first, second = articles[name].split(" "), articles[choose(peers[part])].split(" ")
        words = first[: len(first) // 2] + second[len(second) // 2 :]
        simulated[f"{part}-{number}.txt"] = " ".join(words)
    return simulated


def section(name):
    return name.partition("-")[0]


def baseline(texts):
    vectorizer = TfidfVectorizer(stop_words="english", min_df=2, max_df=0.95)
    factors = NMF(TOPICS, init="nndsvda", random_state=0)
    labels = factors.fit_transform(vectorizer.fit_transform(texts)).argmax(axis=1)
    strongest = np.argsort(-factors.components_, axis=1)[:, :KEYWORDS]
    return labels, vectorizer.get_feature_names_out()[strongest].tolist()


def through_http(server, archive, **form):
    files = {"files": ("articles.zip", archive)}
    answer = checked(server.http.post("/v1/topics/detect", files=files, data=form))
    labels = [prediction["topics"][0]["id"] for prediction in answer["predictions"]]
    return labels, [topic["keywords"] for topic in answer["topics"]]


def timed(work, repeats):
    """The result, and the median time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times))


def quality(articles, labels, keywords):
    """Both methods' keywords are looked up alike: as they are spelt, in whole articles."""
    counter = CountVectorizer(vocabulary=sorted({word for topic in keywords for word in topic}))
    counts = counter.transform(articles.values())
    npmi = [coherence(counts[:, [counter.vocabulary_[w] for w in topic]]) for topic in keywords]
    nmi = normalized_mutual_info_score(list(map(section, articles)), labels)
    return (
        f"{len(keywords)} topics, NMI {nmi:.3f}, NPMI {np.mean(npmi):.3f}, "
        f"diversity {diversity(keywords):.2f}"
    )


def compare(server, articles, archive, repeats, variants):
    peer, peer_s = timed(lambda: baseline(list(articles.values())), repeats)
    for name, form in variants.items():
        times = 1 if "model" in form else repeats
        ours, our_s = timed(lambda form=form: through_http(server, archive, **form), times)
        print(f"  {name:<24}{our_s:6.2f} s, {our_s / peer_s:.2f} of the baseline's time; ", end="")
        print(quality(articles, *ours))
    print(f"  {'TF-IDF and NMF':<24}{peer_s:6.2f} s; {quality(articles, *peer)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--encoder", action="store_true", help="also with minilm-en, minutes more")
    arguments = parser.parse_args()
    path = arguments.data / "bbc-news.zip"
    articles = read_articles(path)
    variants = {"Sfumato": {"num_topics": TOPICS}, "Sfumato, number found": {}}
    with_encoder = {"Sfumato with minilm-en": {"num_topics": TOPICS, "model": "minilm-en"}}
    with running_server() as server:
        wait_for(lambda: server.http.get("/readyz").is_success)
        through_http(server, path.read_bytes())  # the first call imports scikit-learn
        print(f"BBC News, {len(articles):,} articles. Targets: NMI 0.86, in the baseline's time.")
        chosen = variants | with_encoder if arguments.encoder else variants
        compare(server, articles, path.read_bytes(), 5, chosen)
        simulated = simulated_articles(articles, 20_000)
        print(f"{len(simulated):,} articles, simulated from those.")
        compare(server, simulated, zip_of(simulated), 3, variants)


if __name__ == "__main__":
    main()
