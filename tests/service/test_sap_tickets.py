"""SAP's Service Ticket Intelligence, from upload to inference."""

import base64
import re
from concurrent.futures import ThreadPoolExecutor

import jwt
import pytest

from benchmarks.server import checked, wait_for
from sfumato.api.sap.sti import sti_service_key
from sfumato.lifecycle.ticket_scenarios import model_name

OK = {"status": 0, "status_message": "ok"}
ENGLISH = {
    "billing": ("invoice", "refund", "payment"),
    "login": ("password", "login", "account lock"),
    "printing": ("printer", "toner", "paper tray"),
}
ENGLISH_FRAMES = ("There is a problem with my {}", "Please help me with the {}", "The {} is wrong")
# The encoder follows the data, not the scenario. English data spares the tests a second one.
OTHER = {"Rechnung": ENGLISH["billing"], "Drucker": ENGLISH["printing"]}


def csv_of(topics, delimiter=","):
    rows = [
        (f"{thing.title()}", frame.format(thing), kind, "2" if kind == "login" else "3")
        for kind, things in topics.items()
        for thing in things
        for frame in ENGLISH_FRAMES
    ]
    return "\r\n".join(map(delimiter.join, [("subject", "body", "kind", "priority"), *rows]))


def encoded(text, encoding="utf-8"):
    return {"file": base64.encodebytes(text.encode(encoding)).decode()}


def upload(http, business_object, text=None, mapping=None, scenario=None, **more):
    request = {
        "scenario": {"desc": "demo", "business_object": business_object} | (scenario or {}),
        "mapping": {"input": ["subject", "body"], "output": ["kind"]} | (mapping or {}),
        "training": encoded(text or csv_of(ENGLISH)),
    }
    return http.post("/sti/training/model", json=request | more)


def status(http, model_id):
    return checked(http.get("/sti/training/model/status", params={"model_id": model_id}))


def act(http, action, model_id, **more):
    method = "POST" if action == "train" else "PUT"
    return http.request(method, f"/sti/training/model/{action}", json={"model_id": model_id} | more)


def trained(http, response):
    model_id = checked(response)["model_id"]
    checked(act(http, "train", model_id))
    wait_for(lambda: "training_finish_timestamp" in status(http, model_id))
    return model_id


def activated(http, response):
    model_id = trained(http, response)
    checked(act(http, "activate", model_id))
    return model_id


def ask(http, *texts, business_object="sti_desk", path="/sti/text/classify", **options):
    messages = [
        {"id": number, "contents": [{"field": "Body", "value": text}]}
        for number, text in enumerate(texts)
    ]
    request = {"business_object": business_object, "messages": messages, "options": options}
    return http.post(path, json=request)


def first(response):
    return checked(response)["results"][0]


def values(response):
    return [entry["value"] for entry in first(response)["classification"]]


def refusal(response, code=400):
    assert (response.status_code, response.json()["status"]) == (code, code)
    return response.json()["status_message"]


@pytest.fixture(scope="module")
def desk(http):
    rule = {"columns": ["body"], "text": ["urgent", "right now"], "value": "1"}
    mapping = {"output": ["kind", "priority"], "priority": "priority", "keywords": [rule]}
    return activated(http, upload(http, "sti_desk", mapping=mapping))


def test_the_service_key_gets_a_token_that_says_when_it_expires(server):
    key = sti_service_key(server.url, "admin", server.key)
    with server.client() as client:
        token = client.post(
            f"{key['uaa']['url']}/oauth/token",
            auth=(key["uaa"]["clientid"], key["uaa"]["clientsecret"]),
            data={"grant_type": "client_credentials"},
        ).json()["access_token"]
        url = f"{key['sti_service_url']}/sti/training/model"
        assert client.get(url, headers={"Authorization": f"Bearer {token}"}).json()["status"] == 0
        assert "Send a key" in refusal(client.get(url), 401)
    assert "exp" in jwt.decode(token, options={"verify_signature": False})


def test_an_upload_is_a_new_model_with_thin_classes_excluded(http):
    text = csv_of(ENGLISH, ";") + "\r\nCafé;Où?;rare;3"
    options = {"training_file_field_delimiter": ";"}
    model = checked(upload(http, "sti_new", training=encoded(text, "cp1252"), options=options))
    assert re.fullmatch("[0-9a-f]{32}", model["model_id"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC", model["file_upload_timestamp"])
    assert (model["model_status"], model["records_count"], model["status"]) == ("NEW", 27, 0)
    assert model["extracted_output"][0]["distribution"][0] == {"value": "billing", "count": 9}
    assert model["excluded_category_class"][0]["category_class"] == ["rare"]
    assert status(http, model["model_id"]) == model


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"options": {"anonymization": "names"}}, "`anonymization` is not supported"),
        ({"odata": {"credential": "x"}}, "`odata` is not supported"),
        ({"tabulating": [{"source": "body", "topic": "kind"}]}, "`tabulating` is not supported"),
        ({"options": {"speed": "high"}}, "options.speed"),
        ({"options": {"training_file_field_delimiter": ";;"}}, "one ASCII character"),
        ({"training": {"file": "a,b\n1,2"}}, "`training.file` is not base64"),
        ({"mapping": {"output": ["knd"]}}, "The columns are 'subject', 'body'"),
        ({"mapping": {"output": ["body"]}}, "cannot be an input too"),
        ({"mapping": {"priority": "urgency"}}, "no output 'urgency'"),
        ({"scenario": {"language": "klingon"}}, "scenario.language"),
        ({"text": csv_of(ENGLISH) + "\nshort,row"}, "line 29 has 2 cells"),
    ],
)
def test_a_bad_upload_is_refused_by_name_and_leaves_nothing(http, change, named):
    assert named in refusal(upload(http, "sti_bad", **change))
    listed = http.get("/sti/training/model", params={"model_business_object": "sti_bad"})
    assert listed.json() == {"results": [], **OK}


def test_chunks_add_up_and_must_end_before_training(http):
    options = {"bulk_file_upload": True, "bulk_file_upload_complete": False}
    model_id = checked(upload(http, "sti_bulk", options=options))["model_id"]

    def chunk(text, last):
        request = {
            "bulk_file_upload_reference_model_id": model_id,
            "bulk_file_upload_complete": last,
            "training": encoded(text),
        }
        return http.post("/sti/training/model", json=request)

    assert "not complete" in refusal(act(http, "train", model_id), 409)
    assert "only file-2.csv has 'x'" in refusal(chunk("x,y\na,b", last=True))
    one_row = "subject,body,kind,priority\nBill,Too high,billing,3"
    assert checked(chunk(one_row, last=False))["records_count"] == 28
    model = checked(chunk(one_row, last=True))
    assert (model["model_id"], model["records_count"]) == (model_id, 29)
    assert "is complete" in refusal(chunk(one_row, last=True), 409)


def test_chunks_sent_at_once_are_all_counted(http):
    model_id = checked(upload(http, "sti_rush", options={"bulk_file_upload": True}))["model_id"]
    chunk = {"bulk_file_upload_reference_model_id": model_id, "training": encoded(csv_of(ENGLISH))}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: checked(http.post("/sti/training/model", json=chunk)), range(4)))
    assert status(http, model_id)["records_count"] == 5 * 27


def test_categories_disabled_at_once_are_all_disabled(http):
    text = csv_of(dict.fromkeys("abcde", ("printer",)))
    model_id = checked(upload(http, "sti_rush", text))["model_id"]

    def disable(kind):
        contents = [{"field": "kind", "category_class": [kind]}]
        checked(act(http, "disable/category", model_id, contents=contents))

    with ThreadPoolExecutor() as pool:
        list(pool.map(disable, "abcd"))
    assert status(http, model_id)["enabled_category_class"][0]["category_class"] == ["e"]


def test_an_untrained_model_can_only_be_deleted(http):
    model_id = checked(upload(http, "sti gone", csv_of({"billing": ("invoice",)})))["model_id"]
    assert "at least 2 classes" in refusal(act(http, "train", model_id))
    assert "is NEW" in refusal(act(http, "activate", model_id), 409)
    deleted = http.delete("/sti/training/model", params={"model_id": model_id})
    assert deleted.json() == {"model_id": model_id, **OK}
    assert "no model" in refusal(act(http, "train", model_id), 404)
    assert http.get(f"/v1/datasets/sti-{model_id}").status_code == 404


def test_the_list_is_grouped_and_filtered(http, desk):
    filters = {"model_status": "ACTIVE", "model_business_object": "sti_desk"}
    assert http.get("/sti/training/model", params=filters).json()["results"] == [
        {
            "business_object": "sti_desk",
            "language": "en",
            "type": "classification",
            "model_id": [desk],
        }
    ]


def test_an_active_model_is_neither_deleted_nor_trained_again(http, desk):
    assert "is ACTIVE" in refusal(http.delete(f"/sti/training/model?model_id={desk}"), 409)
    assert "is ACTIVE" in refusal(act(http, "train", desk), 409)


def test_accuracy_with_and_without_a_threshold(http, desk):
    answer = checked(http.get(f"/sti/training/model/accuracy?model_id={desk}&threshold=1"))
    plain = answer["validation_results"]
    assert [result["field"] for result in plain] == ["kind", "priority"]
    assert plain[0]["confusion_matrix"]["labels"] == ["billing", "login", "printing"]
    mean_recall = (plain[0]["average_recall"] + plain[1]["average_recall"]) / 2
    assert status(http, desk)["combined_accuracy"] == pytest.approx(mean_recall)
    strict = answer["validation_results_at_thresholds"]["validation_results"]
    assert strict[0]["probability_of_exceeding_threshold"] < 1


def test_classification_has_saps_shape(http, desk):
    result = first(ask(http, "I forgot my password"))
    entries = result.pop("classification")
    assert result == {"id": 0, "detected_language": "en", **OK}
    assert [(one["field"], one["value"]) for one in entries] == [
        ("kind", "login"),
        ("priority", "2"),
    ]


def test_the_native_api_gives_the_same_answer(http, desk):
    request = {"model": status(http, desk)["model_name"], "tickets": [{"body": "No toner"}]}
    best = checked(http.post("/v1/tickets/classify", json=request))["predictions"][0]["fields"]
    entry = first(ask(http, "No toner"))["classification"][0]
    assert best["kind"][0] == {"label": entry["value"], "score": entry["confidence"]}


def test_a_message_without_text_fails_alone(http, desk):
    results = checked(ask(http, None, "refund"))["results"]
    assert [result["status"] for result in results] == [400, 0]
    assert "no text" in results[0]["status_message"]


def test_more_answers_come_after_each_outputs_best(http, desk):
    entries = first(ask(http, "refund", classification_top_k=3))["classification"]
    assert [one["field"] for one in entries] == ["kind", "priority", "kind", "priority", "kind"]


def test_the_words_behind_an_answer_come_on_request(http, desk):
    entries = first(ask(http, "my invoice", classification_keyword_top_k=1))["classification"]
    assert [word for word, _ in entries[0]["keywords"]] == ["invoice"]


def test_a_weak_answer_gets_the_low_confidence_label(http, desk):
    threshold = {"field": "kind", "value": 1, "low_confidence_label": "unsure"}
    assert values(ask(http, "hello there", thresholds=[threshold]))[0] == "unsure"
    assert "no output 'x'" in refusal(ask(http, "hi", thresholds=[threshold | {"field": "x"}]))


@pytest.mark.parametrize(
    ("text", "priority"),
    [("URGENT: toner", "1"), ("toner, right\nnow", "1"), ("insurgents took the toner", "3")],
)
def test_a_keyword_sets_the_priority(http, desk, text, priority):
    assert values(ask(http, text)) == ["printing", priority]


def test_a_disabled_category_is_not_given_until_enabled_again(http, desk):
    contents = [{"field": "kind", "category_class": ["Billing"]}]
    checked(act(http, "disable/category", desk, contents=contents))
    assert status(http, desk)["disabled_category_class"][0]["category_class"] == ["billing"]
    answers = values(ask(http, "refund", classification_top_k=3))
    checked(act(http, "enable/category", desk, contents=contents))
    assert "billing" not in answers
    assert values(ask(http, "refund"))[0] == "billing"


def test_not_all_categories_can_be_disabled(http, desk):
    contents = [{"field": "kind", "category_class": list(ENGLISH)}]
    assert "must stay enabled" in refusal(act(http, "disable/category", desk, contents=contents))


def test_the_only_active_model_takes_every_language(http, desk):
    results = checked(ask(http, "VPN error 809", "Ich kann mich nicht mehr anmelden"))["results"]
    assert [(one["detected_language"], one["status"]) for one in results] == [("en", 0), ("de", 0)]


def test_an_infer_key_reaches_only_the_models_that_it_names(server, http, desk):
    named = server.create_key("sti-named", models=[status(http, desk)["model_name"]])
    with server.client(named) as allowed, server.client(server.create_key("sti-bare")) as bare:
        assert first(ask(allowed, "refund"))["status"] == 0
        assert "admin key" in refusal(act(allowed, "deactivate", desk), 403)
        assert "reaches no active" in refusal(ask(bare, "refund"), 403)
        assert "reaches no active" in refusal(ask(bare, "refund", business_object="none"), 403)


def test_without_an_active_model_the_call_says_so(http):
    assert "no active classification model" in refusal(ask(http, "x", business_object="none"), 404)


def test_language_alone_needs_no_model(http):
    response = ask(http, "Nie mogę się zalogować", services={"detect_language": True})
    assert first(response) == {"id": 0, "detected_language": "pl", **OK}


def test_sentiment_is_given_for_english_and_refused_for_other_languages(http):
    texts = (
        "I love this, thank you",
        "This is the worst service",
        "Das ist wirklich sehr schlecht",
    )
    glad, cross, german = checked(ask(http, *texts, services={"detect_sentiment": True}))["results"]
    assert glad.keys() == {"id", "sentiment", *OK}
    assert cross["sentiment"]["overall_score"] < -0.5 < 0.5 < glad["sentiment"]["overall_score"]
    assert "English only" in german["status_message"]
    assert "sentiment" not in german


def test_an_increment_is_a_new_model_with_both_uploads(http, desk):
    request = {"reference_model_id": desk, "training": encoded(csv_of({"network": ("wifi",)}))}
    model = checked(http.post("/sti/training/increment", json=request))
    assert (model["incremental"], model["records_count"]) == (True, 30)
    assert model["new_category_class"][0]["category_class"] == ["network"]
    assert status(http, desk)["records_count"] == 27


def test_a_category_stays_disabled_when_an_increment_changes_its_letter_case(http):
    model_id = checked(upload(http, "sti_case"))["model_id"]
    contents = [{"field": "kind", "category_class": ["billing"]}]
    checked(act(http, "disable/category", model_id, contents=contents))
    more = csv_of({"Billing": ("fee", "tax", "cost", "bill")})
    request = {"reference_model_id": model_id, "training": encoded(more)}
    model = checked(http.post("/sti/training/increment", json=request))
    assert model["enabled_category_class"][0]["category_class"] == ["login", "printing"]
    assert model["new_category_class"][0]["category_class"] == []


@pytest.mark.external
def test_activating_displaces_the_model_of_the_same_language_alone(http):
    old = activated(http, upload(http, "sti_two"))
    german = activated(http, upload(http, "sti_two", csv_of(OTHER), scenario={"language": "de"}))
    new = activated(http, upload(http, "sti_two"))
    states = [status(http, model)["model_status"] for model in (old, german, new)]
    assert states == ["READY", "ACTIVE", "ACTIVE"]
    texts = ("The printer is out of toner", "Der Toner für den Printer ist leer", "Nie mogę")
    results = checked(ask(http, *texts, business_object="sti_two"))["results"]
    assert [one["classification"][0]["value"] for one in results[:2]] == ["printing", "Drucker"]
    assert results[2]["detected_language"] in ("en", "de")
    name = model_name("classification", "en", "sti_two")
    with ThreadPoolExecutor() as pool:
        for _ in range(5):
            list(pool.map(lambda model: checked(act(http, "activate", model)), (old, new)))
            assert checked(http.get(f"/v1/deployments?model={name}"))["total"] == 1


def test_recommendation_from_training_to_deletion(http):
    scenario, mapping = {"type": "recommendation"}, {"output": ["kind", "subject"]}
    model_id = activated(http, upload(http, "sti_kb", scenario=scenario, mapping=mapping))
    model = status(http, model_id)
    assert (model["Recall@10"], model["language_mix"]) == (100, ["en"])
    assert "combined_accuracy" not in model

    call = {"business_object": "sti_kb", "path": "/sti/solution/recommend"}
    threshold = {"value": 0.1, "high_confidence_label": "sure", "low_confidence_label": "maybe"}
    found = first(ask(http, "toner", **call, recommendation_top_k=2, threshold=threshold))
    best, _ = found["recommendation"]
    assert best["confidence_label"] == "sure"
    assert best["solutions"] == [
        {"field": "kind", "value": "printing"},
        {"field": "subject", "value": "Toner"},
    ]

    checked(http.delete(f"/v1/datasets/sti-{model_id}"))
    assert status(http, model_id)["incremental_possible"] is False
    checked(act(http, "deactivate", model_id))
    assert "no active" in refusal(ask(http, "toner", **call), 404)
    checked(http.delete("/sti/training/model", params={"model_id": model_id}))
    assert http.get(f"/v1/models/{model['model_name']}").status_code == 404


@pytest.mark.external
def test_an_empty_body_gives_the_active_models_clusters(http):
    activated(http, upload(http, "sti_groups", scenario={"type": "clustering"}))
    clusters = checked(http.post("/sti/text/cluster", json={}))["en"]["clusters"]
    assert sum(len(cluster["tickets"]) for cluster in clusters) == 27
    assert all(
        0 < cluster["conf"] <= 1 and len(cluster["keywords"][0]) == 2 for cluster in clusters
    )

    options = {"language": "en", "cluster_groupby": {"column": "kind", "value": ["login"]}}
    clusters = checked(http.post("/sti/text/cluster", json={"options": options}))["en"]["clusters"]
    assert [ticket for one in clusters for ticket in one["tickets"]] == [{"kind": "login"}] * 9


@pytest.mark.external
def test_an_infer_key_gets_no_clustered_text_that_the_mapping_did_not_name(server, http):
    scenario = {"type": "clustering"}
    model_id = activated(http, upload(http, "sti_own", mapping={"output": []}, scenario=scenario))
    key = server.create_key("sti-page", models=[status(http, model_id)["model_name"]])

    def tickets(client):
        answer = checked(client.post("/sti/text/cluster", json={"business_object": "sti_own"}))
        return [ticket for one in answer["en"]["clusters"] for ticket in one["tickets"]]

    assert tickets(http)[0].keys() == {"subject", "body"}
    with server.client(key) as browser:
        assert tickets(browser) == [{}] * 27
    checked(act(http, "deactivate", model_id))


def test_new_tickets_are_clustered_without_a_model(http):
    request = {
        "scenario": {"type": "clustering", "language": "en", "business_object": "none"},
        "mapping": {"input": ["body"], "output": ["subject"]},
        "clustering": encoded(csv_of(ENGLISH)),
        "options": {"top_k_clusters": 1},
    }
    (cluster,) = checked(http.post("/sti/text/cluster", json=request))["en"]["clusters"]
    assert cluster["tickets"][0].keys() == {"subject"}


@pytest.mark.parametrize(
    "call", ["GET /sti/training/topic/tabulate", "POST /sti/completion-time/estimate"]
)
def test_what_is_not_served_answers_404_in_saps_shape(http, call):
    assert refusal(http.request(*call.split()), 404)
