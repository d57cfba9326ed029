import pytest

from benchmarks.server import checked
from tests.ticket_samples import EXAMPLE, INPUTS, INVOICE, PASSWORD, RECIPE

JOBS = {
    "classify": ("ticket-classification", {"outputs": ["team", "urgency"]}),
    "recommend": ("ticket-recommendation", {"outputs": ["id", "solution"]}),
    "cluster": ("ticket-clustering", {"clusters": 4}),
}


@pytest.fixture(scope="module")
def post(server):
    server.upload("tickets", {"tickets.csv": EXAMPLE})
    for verb, (task, options) in JOBS.items():
        server.train(task, "tickets", f"tickets-{verb}", {"inputs": INPUTS, **options})

    def post(verb, tickets, **options):
        request = {"model": f"tickets-{verb}", "tickets": tickets, **options}
        return server.http.post(f"/v1/tickets/{verb}", json=request)

    return post


def predictions(response):
    return checked(response)["predictions"]


def test_tickets_are_classified_in_order_with_their_ids(post):
    tickets = [{"id": 7, **PASSWORD}, {"ID": "007", **INVOICE}, RECIPE]
    first, second, stray = predictions(post("classify", tickets, top_k=2))
    assert [one["id"] for one in (first, second, stray)] == [7, "007", None]
    assert [one["fields"]["team"][0]["label"] for one in (first, second)] == ["accounts", "billing"]
    assert [len(labels) for labels in first["fields"].values()] == [2, 2]
    assert (stray["needs_review"], stray["out_of_scope"]) == (["team", "urgency"], True)
    assert first.keys() == {"id", "fields", "needs_review", "out_of_scope"}


def test_an_explanation_comes_on_request(post):
    [ticket] = predictions(post("classify", [PASSWORD], explain=True))
    assert ticket["explanation"]["words"]["team"][0]["word"] in ("account", "password")
    assert ticket["explanation"]["similar"][0]["fields"]["team"] == "accounts"


def test_an_infer_key_gets_the_words_but_no_past_tickets(post, server):
    key = server.create_key("help-page", models=["tickets-classify"])
    request = {"model": "tickets-classify", "tickets": [PASSWORD], "explain": True}
    with server.client(key) as browser:
        [ticket] = predictions(browser.post("/v1/tickets/classify", json=request))
    [in_full] = predictions(post("classify", [PASSWORD], explain=True))
    assert ticket["explanation"] == {"words": in_full["explanation"]["words"]}


def test_a_call_can_set_its_own_target_accuracy(post):
    [ticket] = predictions(post("classify", [PASSWORD], target_accuracy=0.99999))
    assert ticket["needs_review"] == ["team", "urgency"]


def test_a_misspelt_input_is_pointed_out(post):
    [ticket] = predictions(post("classify", [{"Subject": "VPN down", "bdoy": "Help", "n": 3.5}]))
    assert (ticket["fields"]["team"][0]["label"], ticket["missing_inputs"]) == ("network", ["body"])


@pytest.mark.parametrize("verb", JOBS)
def test_html_mail_is_answered_like_its_text(post, verb):
    mail = (
        "<HTML><head><style>p.MsoNormal {margin: 0cm}</style><!--[if mso]>x<![endif]--></head>\n"
        '<body><p class="MsoNormal">You billed&nbsp;us<br>twice</p></body></HTML>'
        f"&#{'9' * 5000};"
    )
    as_html, as_text = (post(verb, [{"body": body}]) for body in (mail, "You billed us twice"))
    assert predictions(as_html) == predictions(as_text)


def test_markup_that_a_ticket_quotes_is_read(post):
    [ticket] = predictions(post("classify", [{"body": "It says <password>"}], explain=True))
    assert ticket["explanation"]["words"]["team"][0]["word"] == "password"


@pytest.mark.parametrize("verb", JOBS)
def test_a_ticket_without_text_fails_alone(post, verb):
    empty, good = predictions(post(verb, [{"id": 1, "body": None}, PASSWORD]))
    assert (empty["id"], empty["name"], "error" in good) == (1, "ticket 1", False)
    assert "no text" in empty["error"]


@pytest.mark.parametrize(
    ("tickets", "options", "message"),
    [
        ([{"text": "Help"}], {}, "'subject', 'body'"),
        ([], {}, "tickets"),
        ([{"subject": ["Help"]}], {}, "tickets.0.subject"),
        ([PASSWORD], {"target_accuracy": {"queue": 0.9}}, "no output 'queue'"),
        ([PASSWORD], {"model": "tickets-recommend"}, "a model for ticket-recommendation"),
    ],
)
def test_a_wrong_request_is_told_why(post, tickets, options, message):
    response = post("classify", tickets, **options)
    assert response.status_code == 422
    assert message in response.text


def test_too_large_an_answer_is_refused(post):
    assert post("recommend", [{"body": "a"}] * 6000, top_k=100).status_code == 413


def test_solved_tickets_are_recommended(post):
    [ticket] = predictions(post("recommend", [PASSWORD], top_k=2))
    assert len(ticket["matches"]) == 2
    assert ticket["matches"][0]["fields"]["solution"].startswith("Unlock the account")


def test_a_ticket_is_assigned_to_a_cluster_of_the_report(post, http):
    [ticket] = predictions(post("cluster", [PASSWORD]))
    [nearest] = ticket["clusters"]
    report = checked(http.get("/v1/models/tickets-cluster/versions/1"))["report"]
    assert "password" in nearest["keywords"]
    assert report["clusters"][nearest["id"]]["keywords"] == nearest["keywords"]
