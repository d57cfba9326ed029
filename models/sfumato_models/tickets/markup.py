"""HTML mail as its reader sees it. Left in, the markup would outweigh the message."""

import html
import re

from sfumato_models.text.network import MAX_CHARACTERS

_OPENS_AS_HTML = re.compile(
    r"\s*<(?:!doctype html|html|head|meta|style|body|div|p|span|font|table)[\s>]", re.IGNORECASE
)
# An unclosed part runs to the end, which keeps the time linear.
_MARKUP = re.compile(
    r"<(style|script)[\s>].*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|<[a-z/!?][^<>]*>"
    r"|&#\d{8,};?",  # no character has such a number, and `unescape` fails on a very long one
    re.IGNORECASE | re.DOTALL,
)


def plain_text(value: str) -> str:
    """A text that only quotes some markup keeps it, and one over the limit is not worked on."""
    if len(value) > MAX_CHARACTERS or not _OPENS_AS_HTML.match(value):
        return value.strip()
    return " ".join(html.unescape(_MARKUP.sub(" ", value)).split())
