import re

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings, strategies
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error

from benchmarks.server import Server, wait_for
from sfumato.api.docs import specification
from sfumato.app import create_app
from sfumato.settings import Settings
from tests.generated import GENERATED, ROOT

DOCUMENT = specification(create_app(Settings()))
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
OPERATIONS = {
    f"{method} {path}": operation
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
}


def resolved(schema):
    name = schema.get("$ref", "").rpartition("/")[2]
    return DOCUMENT["components"]["schemas"].get(name, schema)


def is_file(schema):
    return any(
        option.get("items", option).get("format") == "binary"
        for option in schema.get("anyOf", [schema])
    )


def has_example(schema):
    schema = resolved(schema)
    if schema.keys() & {"examples", "example", "default", "enum", "const"} or is_file(schema):
        return True
    if "items" in schema:
        return has_example(schema["items"])
    if "anyOf" in schema:
        return any(map(has_example, schema["anyOf"]))
    return "properties" in schema and all(
        has_example(schema["properties"][name]) for name in schema.get("required", [])
    )


@pytest.mark.parametrize("path", GENERATED)
def test_a_generated_file_is_current(path):
    is_current = (ROOT / path).read_text(encoding="utf-8") == GENERATED[path]()
    assert is_current, f"{path} is stale: run `make generated`"


def test_every_call_has_an_example():
    def parts(operation):
        yield from (part for part in operation.get("parameters", []) if part.get("required"))
        yield from operation.get("requestBody", {}).get("content", {}).values()

    assert [
        name
        for name, operation in OPERATIONS.items()
        for part in parts(operation)
        if not (part.keys() & {"example", "examples"} or has_example(part["schema"]))
    ] == []


def test_file_fields_show_a_file_picker():
    fields = [
        field
        for schema in DOCUMENT["components"]["schemas"].values()
        if schema.get("title", "").startswith(("Body_", "DatasetForm"))
        for name, field in schema["properties"].items()
        if name in ("file", "files")
    ]
    assert fields
    assert all(map(is_file, fields))


def test_swagger_ui_needs_no_other_host(server):
    with server.client() as browser:
        page = browser.get("/docs").text
        links = re.findall(r"""(?:src=|href=|url: )["']([^"']+)""", page)
        assert len(links) == 4
        assert all(link.startswith("/") and browser.get(link).is_success for link in links)


@pytest.fixture(scope="module")
def disposable(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fuzzed")) as server:
        wait_for(lambda: server.http.get("/readyz").is_success)
        yield server


@pytest.mark.parametrize("operation", OPERATIONS)
def test_no_input_causes_a_server_error(disposable, operation):
    method, path = operation.split()
    cases = (SCHEMA[path][method].as_strategy(generation_mode=mode) for mode in GenerationMode)

    @given(strategies.one_of(*cases))
    @settings(
        max_examples=8,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    def call(case):
        headers = {"APIKey": disposable.key}
        case.call_and_validate(
            base_url=disposable.url, headers=headers, checks=[not_a_server_error]
        )

    call()
