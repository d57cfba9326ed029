"""Small random changes to sound inputs. Each function draws from the `Random` that it is given."""

import copy
import re

ODD_BYTES = [b"\0", b"\xff", b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 4, b"\x80", b"7" * 11]
ODD_TEXTS = [
    *("", " ", "-", "0", "-1", "007", "1,5", "1.234,5", "1e308", "-1e308", "5e-324", "9" * 40),
    *("NaN", "inf", "true", "null", "[]", "{}", '"', "'", ",", ";", "\t", "|", "\n", "\r", "\0"),
    *("0001-01-01", "9999-12-31", "31.02.2025", "00000000", "1/2/3", "=1+1", "%s{0}", "../x"),
    *("é", "ß", "İ", "٣", "²", "\ufeff", "\u2028", "🙂", "x" * 300, "XFD1048576", "4294967296"),
]
ODD_NUMBERS = [0, 1, -1, 2, 0.5, 1e-300, 1e300, 4096, 2**31, 2**63, -(2**63)]
_TOKEN = re.compile(rb"[\w.:-]+")


def of_bytes(rng, data):
    """Overwrites, cuts, repeats or inserts, as damage in transit and in headers does."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, odd = rng.randrange(len(data) + 1), rng.choice(ODD_BYTES)
        match rng.randrange(8):
            case 0:
                del data[at : at + rng.choice([1, 30, len(data)])]
            case 1:
                data[at:at] = data[max(0, at - rng.randrange(100)) : at]
            case 2 | 3 | 4:
                data[at : at + 1] = rng.randbytes(1)
            case _:
                data[at : at + len(odd)] = odd
    return bytes(data)


def of_text(rng, data):
    """Replaces words and numbers, and mostly leaves the structure around them."""
    for _ in range(rng.choice([1, 2, 5, 20])):
        if tokens := list(_TOKEN.finditer(data)):
            token = rng.choice(tokens)
            other = rng.choice(ODD_TEXTS).encode() if rng.random() < 0.8 else rng.choice(tokens)[0]
            data = data[: token.start()] + other + data[token.end() :]
    return data


def of_json(rng, value):
    """Replaces or removes one value, at any depth."""
    if not isinstance(value, dict | list) or not value or rng.random() < 0.05:
        return odd_value(rng)
    value = copy.copy(value)
    place = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[place]
    else:
        value[place] = of_json(rng, value[place])
    return value


def odd_value(rng):
    plain = rng.choice(rng.choice([ODD_TEXTS, ODD_NUMBERS, ODD_NUMBERS, [None, True, [], {}]]))
    return rng.choice([plain, plain, plain, plain, [plain], {"x": plain}])


def from_schema(rng, schema, words, definitions):
    """A value that mostly fits a JSON Schema and leans to its bounds, with `words` as strings."""

    def draw(part):
        return from_schema(rng, part, words, definitions)

    if "$ref" in schema:
        return draw(definitions[schema["$ref"].rpartition("/")[2]])
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return draw(rng.choice(branches))
    if "enum" in schema:
        return rng.choice(schema["enum"])
    match schema.get("type") if rng.random() < 0.97 else None:
        case "object" if fields := schema.get("properties"):
            names = rng.sample(list(fields), min(len(fields), rng.randint(1, 3)))
            return {name: draw(fields[name]) for name in names}
        case "object" if isinstance(values := schema.get("additionalProperties"), dict):
            keys = schema.get("propertyNames", {}) | {"type": "string"}
            return {str(draw(keys)): draw(values) for _ in range(rng.randrange(4))}
        case "array":
            return [draw(schema.get("items", {})) for _ in range(rng.randrange(4))]
        case "string":
            return rng.choice(words if rng.random() < 0.8 else ODD_TEXTS)
        case "integer" | "number":
            bounds = [schema[bound] for bound in ("minimum", "maximum") if bound in schema]
            return rng.choice(rng.choice([bounds or [3], ODD_NUMBERS]))
        case "boolean":
            return rng.random() < 0.5
    return odd_value(rng)
