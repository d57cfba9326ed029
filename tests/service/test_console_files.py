"""How the console is served. What it does in a browser is tested in console/."""

import re
from pathlib import Path

import pytest

import sfumato.console

STATIC = Path(sfumato.console.__file__).with_name("static")
SCRIPTS = sorted(STATIC.rglob("*.js"))


@pytest.fixture(scope="module")
def visitor(server):
    with server.client() as client:
        yield client


def test_the_page_needs_no_key_and_no_other_host(visitor):
    links = re.findall(r'(?:src|href)="([^"]+)', visitor.get("/").text)
    assert len(links) > 5
    assert all(link.startswith("/") and visitor.get(link).is_success for link in links)


@pytest.mark.parametrize("path", ["/", "/console/main.js", "/console/logo.svg"])
def test_every_file_comes_under_the_strict_policy(visitor, path):
    headers = visitor.get(path).headers
    policy = headers["content-security-policy"]
    assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
    assert "unsafe" not in policy
    assert headers["x-content-type-options"] == "nosniff"


def test_an_unchanged_file_is_not_sent_again(visitor):
    tag = visitor.get("/console/main.js").headers["etag"]
    assert visitor.get("/console/main.js", headers={"If-None-Match": tag}).status_code == 304


@pytest.mark.parametrize("path", ["%2e%2e/routes.py", "pages", "missing.js", "a%00b", "a" * 5000])
def test_nothing_else_is_served(visitor, path):
    assert visitor.get(f"/console/{path}").status_code == 404


def test_every_import_names_a_file():
    imports = [
        script.parent / target
        for script in SCRIPTS
        for target in re.findall(r'from "([^"]+)";', script.read_text(encoding="utf-8"))
    ]
    pages = re.findall(r'module: "([^"]+)"', (STATIC / "routes.js").read_text(encoding="utf-8"))
    assert imports
    assert pages
    wanted = [*imports, *(STATIC / "pages" / f"{page}.js" for page in pages)]
    assert [path for path in wanted if not path.is_file()] == []


def test_the_console_has_words_for_every_task(http):
    words = (STATIC / "services.js").read_text(encoding="utf-8")
    tasks = [task["name"] for task in http.get("/v1/tasks").json()["items"]]
    assert [task for task in tasks if f'"{task}"' not in words] == []
