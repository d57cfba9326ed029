"""The files that are generated from the source. `make generated` writes them again."""

import json
from pathlib import Path

from sfumato.api.docs import specification
from sfumato.app import create_app
from sfumato.settings import Settings

ROOT = Path(__file__).parents[1]

_SETTINGS_PAGE = """\
# Settings and limits

Each setting is an environment variable. A call past a `MAX_` limit gets a 413 that names the
limit. This page is generated from `service/sfumato/settings.py`.

| Variable | Default | Meaning |
|---|---|---|
"""


def openapi():
    document = specification(create_app(Settings(public_url=None)))
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def settings_page():
    rows = []
    for name, field in Settings.model_fields.items():
        has_default = field.default_factory is None and field.default is not None
        default = f"`{json.dumps(field.default).strip(chr(34))}`" if has_default else ""
        rows.append(
            f"| `SFUMATO_{name.upper()}` | {default} | {' '.join(field.description.split())} |\n"
        )
    return _SETTINGS_PAGE + "".join(rows)


GENERATED = {"openapi/openapi.json": openapi, "docs/settings.md": settings_page}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (ROOT / path).write_text(generate(), encoding="utf-8")
