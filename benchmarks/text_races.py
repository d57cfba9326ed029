"""What the benchmarks of texts, tickets and topics share."""

from contextlib import ExitStack
from functools import partial
from itertools import count, cycle, islice

from benchmarks.common import read_rows
from benchmarks.load_client import request, send_all
from benchmarks.peers.minilm import hub_files
from benchmarks.race import Runner, race, running_peer

LONG_FROM_WORDS = 50
A_CALL = 100

_PEER_SETUPS = {
    "peer": {},
    "peer on all cores": {"workers": 1},
    "peer batching": {"max_batch_size": 8, "batch_timeout": 0.001},
}


def help_desk(data):
    """The training mails and the test mails, which are every fifth."""
    rows = read_rows(data / "helpdesk-tickets.csv")
    return [row for at, row in enumerate(rows) if at % 5 != 4], rows[4::5]


def text_of(mail):
    return f"{mail['title']}\n{mail['body']}".strip()


def long_texts(mails):
    """They have about 120 words on average."""
    return [text for text in map(text_of, mails) if len(text.split()) >= LONG_FROM_WORDS]


def endless(texts):
    """The texts in a mixed order, and then again with a reference number, so that none repeats."""
    mixed = sorted(texts, key=lambda text: text[::-1])
    yield from mixed
    yield from (f"{text} {number}" for number, text in zip(count(1), cycle(mixed)))


def race_texts(work, runners, texts, aim, rounds, lesson=None):
    """Calls of one text and of many. Each runner's `request` takes a list of texts."""
    supply = endless(texts)
    a_round = 100_000 * len(texts) // sum(map(len, texts))  # a few seconds for the peer
    with ExitStack() as peers:
        files, rivals = hub_files(), {}
        for name, setup in _PEER_SETUPS.items():
            url = peers.enter_context(running_peer("texts", files=files, lesson=lesson, **setup))
            rivals[name] = Runner(url, lambda texts: request("/predict", json={"texts": texts}))

        def run(size, clients, rival, calls):
            def fresh(_):
                return [list(islice(supply, size)) for _ in range(calls)]

            entered = runners | {name: rivals[name] for name in ("peer", rival) if name}
            race(f"{work}, {size} a call", entered, fresh, aim, [clients], rounds)

        run(1, 1, "peer on all cores", max(a_round // 8, 40))
        run(1, 16, "peer batching", max(a_round // 4, 64))
        run(A_CALL, 1, "peer on all cores", max(a_round // (4 * A_CALL), 1))
        # Fewer clients where 16 calls would take the peer a minute. They still fill the cores.
        clients = 16 if a_round > 10 * A_CALL else 2
        run(A_CALL, clients, None, clients)


def show_growth(work, server, make_request, make_input, usual):
    """The time and memory of one call of the usual size, and of ten times that."""
    figures = []
    for size in (usual, 10 * usual):
        send = partial(send_all, server.url, [make_request(make_input(size))], 1)
        with server.watching_memory() as memory:
            seconds = send().seconds
        figures.append(f"{size:,} in {seconds:.2f} s, +{memory.growth_mb} MB")
    print(f"{work}: {'; '.join(figures)}", flush=True)


def show_text_growth(work, server, runners, texts):
    """With more texts in a call, and with one longer text."""
    supply = endless(texts)
    words = " ".join(texts).split()
    for name, runner in runners.items():
        many = partial(show_growth, server=server, make_request=runner.request)
        many(f"{work}, {name}, texts a call", make_input=lambda n: [*islice(supply, n)], usual=100)
        many(f"{work}, {name}, words", make_input=lambda n: [" ".join(words[:n])], usual=1000)
