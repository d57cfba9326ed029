"""Makes Swagger UI's prefilled requests work as they stand.

Left alone, it ignores a parameter's examples, and fills each optional field with "string", 0 or
the first choice, which the user then sends without meaning to.
"""

from typing import Any

Json = dict[str, Any]


def prefill(operation: Json, schemas: Json) -> None:
    for parameter in operation.get("parameters", []):
        if parameter["required"] and "examples" in parameter["schema"]:
            parameter["example"] = parameter["schema"]["examples"][0]
    for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
        first_choice = body["schema"].get("anyOf", [body["schema"]])[0]
        schema = schemas.get(first_choice.get("$ref", "").rpartition("/")[2])
        if schema and media_type == "application/json":
            _give_example(schema)
        elif schema:
            _blank_optional_fields(schema)


def _give_example(schema: Json) -> None:
    example = {
        name: field["examples"][0]
        for name, field in schema.get("properties", {}).items()
        if field.get("examples", [None])[0] is not None
    }
    if example and example.keys() >= set(schema.get("required", [])):
        schema.setdefault("examples", [example])


def _blank_optional_fields(schema: Json) -> None:
    """Required fields come first, so that the file picker is at the top."""
    fields, required = schema["properties"], schema.get("required", [])
    for name, field in fields.items():
        if name not in required and "default" not in field:
            is_list = any("items" in option for option in field.get("anyOf", [field]))
            field.setdefault("examples", [[] if is_list else ""])
    schema["properties"] = {name: fields[name] for name in required} | fields
