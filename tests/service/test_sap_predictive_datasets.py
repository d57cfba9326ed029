import pytest

from benchmarks.server import checked

BASE = "/com.sap.aa.c4pa.services/api/analytics"
SALES = b"day,region,units,price,promo\n2024-01-01,North,3,1.5,0\n2024-01-02,South,4,2.5,1\n"
MORE = SALES + b"2024-01-03,South,9,2.5,1\n"


@pytest.fixture(scope="module")
def sap(server):
    server.upload("DEMO/Sales", {"sales.csv": MORE})
    with server.client() as client:
        client.auth = ("admin", server.key)
        yield client


def register(sap, table="Sales"):
    location = {"schema": "DEMO", "table": table}
    return checked(sap.post(f"{BASE}/dataset/sync", json={"location": location}))


def test_a_registration_describes_the_table(sap):
    answer = register(sap)
    assert (answer["name"], answer["numberOfRows"], answer["numberOfColumns"]) == ("Sales", 3, 5)
    assert [tuple(variable.values()) for variable in answer["variables"]] == [
        ("day", 0, "date", "continuous"),
        ("region", 1, "string", "nominal"),
        ("units", 2, "integer", "continuous"),
        ("price", 3, "number", "continuous"),
        ("promo", 4, "integer", "nominal"),
    ]
    assert answer["id"] == answer["ID"]
    assert checked(sap.get(f"{BASE}/dataset/{answer['ID']}")) == answer
    assert answer in checked(sap.get(f"{BASE}/dataset/"))


@pytest.mark.parametrize("url", ["DEMO/Sales", "demo/SALES", "ANY/predictive_plain"])
def test_the_earlier_form_and_other_spellings_find_the_dataset(server, sap, url):
    server.upload("predictive-plain", {"sales.csv": MORE})
    assert checked(sap.post(f"{BASE}/dataset/sync", json={"hanaURL": url}))["numberOfRows"] == 3


def test_an_unknown_table_says_how_to_upload_it(sap):
    response = sap.post(f"{BASE}/dataset/sync", json={"hanaURL": "DEMO/Nothing"})
    assert response.status_code == 404
    assert "PUT /v1/datasets/DEMO/Nothing" in response.json()["error"]["message"]


def test_an_update_changes_only_its_own_registration(sap):
    changed, other = (f"{BASE}/dataset/{register(sap)['ID']}" for _ in range(2))
    checked(sap.post(f"{changed}/variables/update", json=[{"name": "UNITS", "value": "ordinal"}]))
    assert checked(sap.get(f"{changed}/variable/2"))["value"] == "ordinal"
    assert checked(sap.get(f"{other}/variable/2"))["value"] == "continuous"
    assert sap.get(f"{changed}/variable/5").status_code == 404


def test_deleting_keeps_the_dataset_and_never_frees_the_id(server, sap):
    number = register(sap)["ID"]
    assert sap.delete(f"{BASE}/dataset/{number}").status_code == 204
    assert sap.get(f"{BASE}/dataset/{number}").status_code == 404
    assert checked(server.http.get("/v1/datasets/DEMO/Sales"))["rows"] == 3
    assert register(sap)["ID"] > number


def test_an_id_follows_a_table_that_is_uploaded_again(server, sap):
    server.upload("DEMO/Nightly", {"sales.csv": SALES})
    path = f"{BASE}/dataset/{register(sap, 'Nightly')['ID']}"
    checked(server.http.delete("/v1/datasets/DEMO/Nightly"))
    assert sap.get(path).status_code == 404
    server.upload("DEMO/Nightly", {"sales.csv": MORE})
    assert checked(sap.get(path))["numberOfRows"] == 3


def test_basic_auth_needs_the_keys_own_name_and_is_asked_for(server, sap):
    for auth in (None, ("someone", server.key), ("admin", "wrong")):
        response = sap.get(f"{BASE}/dataset", auth=auth)
        assert response.status_code == 401
        assert response.headers["www-authenticate"].startswith("Basic ")


@pytest.mark.parametrize("path", ["/v1/datasets", "/api/v2/modelServers", "/sti/training/model"])
def test_basic_auth_opens_no_other_dialect(sap, path):
    response = sap.get(path)
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://shop.example", "Content-Type": "text/plain; application/json"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "https://shop.example", "Content-Type": "application/json"}, 200),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 200),
    ],
)
def test_another_sites_form_cannot_use_remembered_credentials(sap, headers, status):
    response = sap.post(
        f"{BASE}/dataset/sync", content='{"hanaURL": "DEMO/Sales"}', headers=headers
    )
    assert response.status_code == status
    assert "access-control-allow-credentials" not in response.headers
