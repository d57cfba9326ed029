import base64
import io

import pytest
from PIL import Image

from benchmarks.server import checked
from tests.every_task import ORDERS, TICKETS
from tests.labelled_photos import photo, photos
from tests.samples import zip_of


def preview(http, name, **query):
    return checked(http.get(f"/v1/previews/{name}", params=query))


def test_each_table_shows_its_first_rows(server):
    server.upload("previews/two tables", {"tickets.csv": TICKETS, "orders.csv": ORDERS})
    shown = preview(server.http, "previews/two tables", limit=2)
    assert [(item["table"], item["name"]) for item in shown["items"]] == [
        (0, "tickets.csv, line 2"),
        (0, "tickets.csv, line 3"),
        (1, "orders.csv, line 2"),
        (1, "orders.csv, line 3"),
    ]
    assert (shown["items"][0]["cells"]["subject"], shown["total"]) == ("Mouse double-clicks", 660)


def test_photos_come_from_each_label_in_turn(server):
    server.upload("previews-photos", {"photos.zip": zip_of(photos(range(4)))})
    items = preview(server.http, "previews-photos", limit=4)["items"]
    assert [item["label"] for item in items] == ["red", "green", "blue", "red"]


def test_only_a_photos_pixels_are_passed_on(server):
    server.upload("previews-markup", {"page.html": photo("red", 0) + b"<script>alert(1)</script>"})
    (item,) = preview(server.http, "previews-markup")["items"]
    kind, _, encoded = item["thumbnail"].partition(",")
    jpeg = base64.b64decode(encoded)
    assert (kind, Image.open(io.BytesIO(jpeg)).format) == ("data:image/jpeg;base64", "JPEG")
    assert b"script" not in jpeg


def test_a_damaged_photo_gets_its_error(server):
    server.upload("previews-damaged", {"cut.png": photo("red", 0)[:60], "ok.png": photo("red", 1)})
    cut, sound = preview(server.http, "previews-damaged")["items"]
    assert "cut short" in cut["error"]
    assert "thumbnail" in sound


def test_a_long_document_is_cut(server):
    documents = {f"{label}/{n}.txt": f"{label} " * 900 for label in "ab" for n in range(2)}
    server.upload("previews-documents", {"documents.zip": zip_of(documents)})
    assert preview(server.http, "previews-documents")["items"][0]["text"] == "a " * 250 + "…"


@pytest.fixture(scope="module")
def helpdesk(server):
    """A model that cannot but make mistakes, since a row's number decides its class."""
    rows = "".join(f"Request {n} for help,{'ab'[n * n % 7 % 2]}\n" for n in range(40))
    table = {"tickets.csv": f"body,team\n{rows}".encode()}
    server.upload("previews-desk", table)
    options = {"inputs": ["body"], "outputs": ["team"]}
    server.train("ticket-classification", "previews-desk", "previews-desk", options)
    return table


def test_mistakes_are_shown_for_as_long_as_their_data_is_kept(server, helpdesk):
    version = "/v1/models/previews-desk/versions/1"
    listed = checked(server.http.get(version))["report"]["outputs"]["team"]["mistakes"]
    more = {"files": ("more.csv", b"body,team\nAnother request,a\n")}
    checked(server.http.post("/v1/datasets/previews-desk", files=more))
    shown = checked(server.http.get(f"{version}/mistakes"))["items"]
    assert listed
    assert {item["name"]: item["cells"]["team"] for item in shown} == {
        mistake["name"]: mistake["label"] for mistake in listed
    }

    server.upload("previews-desk", {"tickets.csv": TICKETS})
    refusal = server.http.get(f"{version}/mistakes")
    assert refusal.status_code == 404
    assert "replaced or deleted" in refusal.json()["detail"]


def test_an_infer_key_learns_of_its_own_models_alone(server, helpdesk):
    for name, models in (("previews-named", ["previews-desk"]), ("previews-unnamed", [])):
        with server.client(server.create_key(name, models=models)) as client:
            caller = checked(client.get("/v1/whoami"))
            inputs = client.get("/v1/models/previews-desk/inputs")
        assert (caller["name"], caller["role"]) == (name, "infer")
        assert [model["name"] for model in caller["models"] if not model["pretrained"]] == models
        assert inputs.status_code == (200 if models else 403)


def test_only_an_admin_key_sees_the_choices_of_an_input(server):
    server.upload("previews-orders", {"orders.csv": ORDERS})
    server.train(
        "supplier-ranking", "previews-orders", "previews-orders", {"context": ["shipping"]}
    )

    def inputs(client):
        fields = checked(client.get("/v1/models/previews-orders:1/inputs"))["items"]
        return {field["name"]: (field["choices"], field["example"]) for field in fields}

    assert {"road", "sea"} <= set(inputs(server.http)["shipping"][0])
    with server.client(server.create_key("previews-buyer", models=["previews-orders"])) as client:
        assert inputs(client)["shipping"] == ([], None)
