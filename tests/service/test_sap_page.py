"""docs/sap.md says truly which of SAP's paths are served."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/sap.md").read_text()


def paths_under(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = "".join(line for line in section.splitlines() if line.startswith("|"))
    paths = re.findall(r"`(/[^`]*[^/`])`", rows)
    assert len(paths) > 20
    return [re.sub("{.*?}", "1", path) for path in paths]


def test_the_served_paths_exist(http):
    # No route takes PATCH, so one that exists says so with a 405.
    statuses = {path: http.patch(path).status_code for path in paths_under("Paths that are served")}
    assert statuses == dict.fromkeys(statuses, 405)


def test_the_other_paths_answer_404_as_json(http):
    for path in paths_under("Paths that are not served"):
        response = http.request("GET" if path.endswith("tabulate") else "POST", path)
        assert response.status_code == 404, path
        assert response.json()
