"""Topic detection on BBC News and on articles simulated from it, beside TF-IDF and NMF."""

import json
import random
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.common import command_line, read_members
from benchmarks.load_client import request
from benchmarks.peers.nmf import factorise
from benchmarks.race import ROUNDS, Runner, race, running_peer
from benchmarks.server import checked, running_server, wait_for
from benchmarks.text_races import show_growth
from sfumato_models.topics.keywords import coherence, diversity
from tests.samples import zip_of

TOPICS = 5

_RANDOM = random.Random(0)


def read_articles(path):
    return {name: data.decode(errors="replace") for name, data in read_members(path).items()}


def simulated_articles(articles, count):
    """Each is the first half of one article and the second half of another of its section."""
    choose = _RANDOM.choice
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


def through_http(server, archive, **form):
    files = {"files": ("articles.zip", archive)}
    answer = checked(server.http.post("/v1/topics/detect", files=files, data=form))
    labels = [prediction["topics"][0]["id"] for prediction in answer["predictions"]]
    return labels, [topic["keywords"] for topic in answer["topics"]]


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


def show_quality(server, articles, with_encoder):
    forms = {"Sfumato": {"num_topics": TOPICS}, "Sfumato, number found": {}}
    if with_encoder:
        forms["Sfumato with minilm-en"] = {"num_topics": TOPICS, "model": "minilm-en"}
    print(f"BBC News, {len(articles):,} articles. Target: NMI 0.86.")
    for name, form in forms.items():
        print(f"  {name:<24}{quality(articles, *through_http(server, zip_of(articles), **form))}")
    weights, keywords = factorise(articles.values(), TOPICS)
    print(f"  {'TF-IDF and NMF':<24}{quality(articles, weights.argmax(axis=1), keywords)}")


def call(path, form, archive):
    return request(path, files={"files": ("articles.zip", archive)}, data=form)


def show_speed(server, articles, rounds):
    options = json.dumps({"numTopics": TOPICS, "numTopicsPerDoc": 3, "numKeywordsPerTopic": 10})
    native = partial(call, "/v1/topics/detect", {"num_topics": TOPICS})
    sap = partial(call, "/ml/topicdetection/topic-detection", {"options": options})

    def archive(count):
        return zip_of(simulated_articles(articles, count))

    show_growth("Topics, documents", server, native, archive, usual=2_000)
    with running_peer("topics") as peer:
        runners = {
            "sfumato": Runner(server.url, native),
            "sfumato, SAP path": Runner(server.url, sap),
            "peer": Runner(peer, partial(call, "/predict", {"num_topics": TOPICS})),
        }
        # Two large calls fill the cores as sixteen would, in an eighth of the time.
        for count, clients in ((2_000, 1), (2_000, 16), (20_000, 1), (20_000, 2)):
            # Making a collection takes longer than reading it, so a round's calls share one.
            fresh = partial(lambda count, clients: [archive(count)] * clients, count)
            race(f"Topics of {count:,} documents", runners, fresh, 2, [clients], rounds)


def main():
    parser = command_line(__doc__)
    parser.add_argument("--encoder", action="store_true", help="also with minilm-en, minutes more")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    arguments = parser.parse_args()
    articles = read_articles(arguments.data / "bbc-news.zip")
    with running_server() as server:
        wait_for(lambda: server.http.get("/readyz").is_success)
        show_quality(server, articles, arguments.encoder)
        show_speed(server, articles, arguments.rounds)


if __name__ == "__main__":
    main()
