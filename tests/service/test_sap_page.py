"""docs/sap.md says truly which of SAP's paths are served."""

import re
from pathlib import Path

from fastapi.routing import iter_route_contexts

from sfumato.app import create_app
from sfumato.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs/sap.md").read_text()


def paths_under(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    paths = []
    for cell in re.findall(r"^\| [^|]+ \| ([^|]+) \|", section, re.MULTILINE):
        bases, _, ends = (re.findall("`(.*?)`", part) for part in cell.partition(": "))
        paths += [f"{base}/{end}" for base in bases for end in ends] or bases
    assert len(paths) > 20
    return list(map(with_ids, paths))


def with_ids(path):
    return re.sub("{.*?}", "1", path)


def test_every_route_of_saps_is_listed():
    routes = iter_route_contexts(create_app(Settings()).routes)
    saps = {with_ids(route.path) for route in routes if re.match("/(api|ml|sti|com)", route.path)}
    listed = paths_under("Paths that are served") + paths_under("Paths that are not served")
    assert saps - set(listed) == set()


def test_the_served_paths_exist(http):
    # No route takes PATCH, so one that exists says so with a 405.
    statuses = {path: http.patch(path).status_code for path in paths_under("Paths that are served")}
    assert statuses == dict.fromkeys(statuses, 405)


def test_the_other_paths_answer_404_in_saps_shape(http):
    for path in paths_under("Paths that are not served"):
        response = http.request("GET" if path.endswith("tabulate") else "POST", path)
        assert response.status_code == 404, path
        assert response.json().keys() & {"error", "status_message"}, path
