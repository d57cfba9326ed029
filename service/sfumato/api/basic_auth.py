"""A key's name and secret as Basic auth, for the few calls on which SAP's clients use it."""

import base64
from contextlib import suppress
from urllib.parse import unquote_plus

from sfumato.api.call import Call
from sfumato.errors import ForbiddenError, UnauthenticatedError
from sfumato.storage.tables import Key

CHALLENGE = {"WWW-Authenticate": 'Basic realm="Sfumato", charset="UTF-8"'}


def key_of(call: Call, *more: tuple[str, str]) -> Key:
    """The key whose name and secret are in the header, or among `more` such pairs."""
    for name, secret in (*more, *_credentials(call)):
        key = call.services.keys.find_by_secret(secret)
        if key and key.name == name:
            return key
    raise UnauthenticatedError("Give a key's name as the user or client id, with its secret.")


def refuse_forgery(call: Call) -> None:
    """A browser remembers Basic credentials, and adds them to a form that any site submits.

    For JSON, and for any method but GET and POST, it first asks whether it may send remembered
    credentials, and this server never agrees.
    """
    media_type = call.headers.get("content-type", "").partition(";")[0].strip().lower()
    if call.method == "POST" and "origin" in call.headers and media_type != "application/json":
        raise ForbiddenError("With Basic auth, a page must send `Content-Type: application/json`.")


def _credentials(call: Call) -> list[tuple[str, str]]:
    """As sent, and unescaped: OAuth says to escape them, and most clients do not."""
    with suppress(ValueError):
        scheme, encoded = call.headers.get("authorization", "").split()
        name, secret = base64.b64decode(encoded).decode().split(":", 1)
        if scheme.lower() == "basic":
            return [(name, secret), (unquote_plus(name), unquote_plus(secret))]
    return []
