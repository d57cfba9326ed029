"""Ticket classification and training, beside float MiniLM with a scikit-learn pipeline."""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import command_line, read_rows, timed
from benchmarks.load_client import request
from benchmarks.peers.minilm import Encoder, hub_files
from benchmarks.peers.ticket_pipeline import TicketPipeline
from benchmarks.race import ROUNDS, Runner, report
from benchmarks.text_races import (
    help_desk,
    long_texts,
    race_texts,
    show_text_growth,
    text_of,
)
from benchmarks.tickets import column, fresh_server, train
from sfumato.lifecycle.ticket_scenarios import model_name
from sfumato_models.runtime.cores import available_cores, map_on_cores


def native(model, texts):
    tickets = [{"text": text} for text in texts]
    return request("/v1/tickets/classify", json={"model": model, "tickets": tickets})


def sap(business_object, texts):
    messages = [{"contents": [{"field": "text", "value": text}]} for text in texts]
    body = {"business_object": business_object, "messages": messages}
    return request("/sti/text/classify", json=body | {"options": {"classification_top_k": 3}})


def deploy(server, name, training, outputs):
    """The native and the SAP way to call the model, and the seconds that its job took."""
    model = model_name("classification", "en", name)
    seconds = train(server, model, training, ["text"], outputs)
    calls = {"sfumato": partial(native, model), "sfumato, SAP path": partial(sap, name)}
    return {name: Runner(server.url, call) for name, call in calls.items()}, seconds


def race_tickets(work, runners, training, outputs, texts, rounds):
    classes = {name: 3 * sorted(set(column(training, name))) for name in outputs}
    with tempfile.TemporaryDirectory() as folder:
        lesson = Path(folder, "lesson.json")
        lesson.write_text(json.dumps([column(training, "text"), classes]))
        race_texts(work, runners, texts, 3, rounds, lesson)


def short(server, data, rounds):
    training = read_rows(data / "banking77/train.csv")
    texts = column(read_rows(data / "banking77/test.csv"), "text")
    runners, _ = deploy(server, "banking", training, ["category"])
    race_tickets("Banking77 queries", runners, training, ["category"], texts, rounds)
    show_text_growth("Banking77 queries", server, runners, texts)


def long(server, data, rounds, outputs=("category",)):
    training, test = help_desk(data)
    training = [{**mail, "text": text_of(mail)} for mail in training]
    runners, _ = deploy(server, f"mail{len(outputs)}", training, list(outputs))
    work = f"Long mails, {len(outputs)} of 7 outputs"
    race_tickets(work, runners, training, outputs, long_texts(test), rounds)


def long_with_all_outputs(server, data, rounds):
    """The encoder is spared only where words settle every output."""
    long(server, data, rounds, outputs=list(help_desk(data)[0][0])[2:])


def training(server, data, _):
    """The peer is given its `C`. Like the job, it tests on a fifth and then learns that too."""
    rows = read_rows(data / "banking77/train.csv")
    texts, labels = column(rows, "text"), np.array(column(rows, "category"))
    _, our_s = deploy(server, "banking", rows, ["category"])
    encoder, pipeline = Encoder(hub_files(), threads=1), TicketPipeline()
    parts = np.array_split(np.array(texts, object), 2 * available_cores())
    vectors, encoding_s = timed(list, map_on_cores(lambda part: encoder.encode([*part]), parts))
    features, counting_s = timed(pipeline.learn_features, texts, np.vstack(vectors))
    tested = np.arange(len(rows)) % 5 == 4
    with threadpool_limits(available_cores()):
        head, testing_s = timed(pipeline.fit, "category", features[~tested], labels[~tested])
        _, fitting_s = timed(pipeline.fit, "category", features, labels)
    print(
        f"The peer: encoding {encoding_s:.1f} s, TF-IDF {counting_s:.1f} s, the tested fit "
        f"{testing_s:.1f} s ({head.score(features[tested], labels[tested]):.1%} right), the last "
        f"fit {fitting_s:.1f} s. Sfumato, from upload to deployed: {our_s:.1f} s"
    )
    peer_s = encoding_s + counting_s + testing_s + fitting_s
    rates = {"sfumato": len(rows) / our_s, "peer": len(rows) / peer_s}
    report("Training on Banking77 (tickets a second)", rates, aim=2)


def main():
    # Training comes first, while no vector is cached.
    parts = {part.__name__: part for part in (training, short, long, long_with_all_outputs)}
    parser = command_line(__doc__, parts)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--cache", type=Path, help="a cache folder that may hold vectors")
    arguments = parser.parse_args()
    with fresh_server(arguments.cache) as server:
        for name, part in parts.items():
            if name in arguments.only:
                part(server, arguments.data, arguments.rounds)


if __name__ == "__main__":
    main()
