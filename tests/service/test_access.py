import re

import jwt
import pytest
from fastapi.routing import iter_route_contexts

from sfumato.app import create_app
from sfumato.settings import Settings
from tests.brought_models import COLOUR_PACKAGE, deploy, plain_image

ROUTES = [
    (method, route.path)
    for route in iter_route_contexts(create_app(Settings()).routes)
    for method in sorted(route.methods)
]
# Stated here, apart from the routers, so that a route cannot open itself up unnoticed.
PUBLIC = re.compile(r"/(healthz|readyz|oauth/token|openapi\.json|docs.*|console/.*)?")
INFERENCE = re.compile(
    r"/v1/(images|texts|documents|topics|similarity|tickets|tables|series)\b.*|/v1/suppliers/(rank|health)"
    r"|/v1/whoami|/v1/models/{name}/inputs"
    r"|/v2\b.*|/ml/.*|/sti/(text/classify|solution/recommend)"
    r"|/api/v2(alpha1)?/(similarity-scoring|(image|text)/(?!retraining)).*"
)
FEEDBACK = {("POST", f"/v1/models/{{name}}/feedback{kind}") for kind in ("", "/images")}
RED = {"files": ("red.png", plain_image("red"))}


def statuses(client):
    return {
        (method, path): client.request(method, re.sub(r"{[^}]*}", "1", path)).status_code
        for method, path in ROUTES
    }


def token_of(http, name, secret):
    return http.get("/oauth/token", auth=(name, secret)).json()["access_token"]


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_route_but_the_public_ones_needs_a_key(server, key):
    with server.client(key) as client:
        refused = {route for route, status in statuses(client).items() if status == 401}
    public = {route for route in ROUTES if PUBLIC.fullmatch(route[1])}
    assert refused - public == set(ROUTES) - public


def test_an_infer_key_reaches_only_inference(server):
    with server.client(server.create_key("walker", models=["1"])) as client:
        forbidden = {route for route, status in statuses(client).items() if status == 403}
    assert not forbidden & FEEDBACK
    assert forbidden | FEEDBACK == {
        route
        for route in ROUTES
        if not (PUBLIC.fullmatch(route[1]) or INFERENCE.fullmatch(route[1]))
    }


def test_an_infer_key_reaches_only_the_models_it_names_in_every_dialect(server):
    deploy(server.http, "access-colours", COLOUR_PACKAGE)
    options = {"options": '{"modelName": "access-colours"}'}

    def outcomes(client):
        return {
            client.post(
                "/v1/images/classify", files=RED, data={"model": "access-colours"}
            ).status_code,
            client.post(
                "/api/v2/image/classification/models/access-colours/versions/1", files=RED
            ).status_code,
            client.post("/ml/imageclassifier/inference_sync", files=RED, data=options).status_code,
            client.get("/v2/models/access-colours").status_code,
        }

    with server.client(server.create_key("named", models=["access-colours"])) as client:
        assert outcomes(client) == {200}
    with server.client(server.create_key("unnamed")) as client:
        assert outcomes(client) == {403}
        assert client.post("/v1/images/classify", files=RED).status_code == 200


@pytest.mark.parametrize("form", ["get", "post with basic", "post with fields"])
def test_a_token_in_each_form(server, form):
    grant, basic = {"grant_type": "client_credentials"}, ("admin", server.key)
    with server.client() as client:
        if form == "get":
            answer = client.get("/oauth/token", params=grant, auth=basic).json()
        elif form == "post with basic":
            answer = client.post("/oauth/token", data=grant, auth=basic).json()
        else:
            fields = grant | {"client_id": "admin", "client_secret": server.key}
            answer = client.post("/oauth/token", data=fields).json()
        headers = {"Authorization": f"Bearer {answer['access_token']}", "APIKey": "null"}
        assert client.get("/v1/keys", headers=headers).status_code == 200
    assert (answer["token_type"], answer["expires_in"]) == ("bearer", 43199)
    assert "exp" in jwt.decode(answer["access_token"], options={"verify_signature": False})


def test_a_token_needs_the_right_name_and_secret(server):
    response = server.http.get("/oauth/token", auth=("someone", server.key))
    assert (response.status_code, response.json()["error"]) == (401, "unauthorized")


def test_revoking_a_key_ends_its_tokens_for_good(server):
    secret = server.create_key("short-lived", "admin")
    token = token_of(server.http, "short-lived", secret)
    assert server.http.delete("/v1/keys/short-lived").status_code == 204
    server.create_key("short-lived", "admin")
    for credential in (secret, token):
        assert server.http.get("/v1/keys", headers={"APIKey": credential}).status_code == 401


def test_secrets_are_not_stored(server):
    secret = server.create_key("hashed")
    stored = b"".join(path.read_bytes() for path in server.data_dir.glob("sfumato.db*"))
    assert b"hashed" in stored
    assert secret.encode() not in stored
    assert "secret" not in server.http.get("/v1/keys/hashed").json()


def test_sap_gets_the_gateways_fault(http):
    response = http.post("/ml/imageclassification/classification", headers={"APIKey": "wrong"})
    assert response.json()["fault"]["faultstring"] == "Invalid ApiKey"


def test_a_browser_may_send_its_key_and_read_the_error(server):
    origin = {"Origin": "https://shop.example"}
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "apikey"}
    with server.client() as client:
        preflight = client.options("/mlfs/api/v2/image/classification", headers=origin | asking)
        refusal = client.post("/v1/images/classify", headers=origin)
    assert preflight.headers["access-control-allow-headers"] == "apikey"
    assert refusal.headers["access-control-allow-origin"] == "*"
