"""Values and documents as people type them."""

import re

import click

from kvclass.cli import output
from kvclass.errors import KvclassError
from kvclass.model import limits
from kvclass.model.values import Json

# Anything else is text as it stands: YAML would cut `a #b` short, and make a mapping of `a: b`.
_QUOTED_OR_NESTED = re.compile(r"""[\[{"']""")
_WORD = re.compile(r"~|[+-]?\.?\w[\w.+-]*")


def assignment(text: str) -> tuple[str, Json]:
    """The key and the typed value of KEY=VALUE."""
    from kvclass.formats.reading import parse  # Slow to import, and `node show` does without.

    key, equals, spelling = text.partition("=")
    if not equals:
        raise click.UsageError(f"expected KEY=VALUE, not {text!r}")
    if not (_QUOTED_OR_NESTED.match(spelling) or _WORD.fullmatch(spelling)):
        return key, spelling
    try:
        value, warnings = parse(spelling.encode(errors="surrogateescape"))
    except KvclassError as error:
        hint = "for text, put quotes around it that the shell leaves in place"
        raise type(error)(f"the value of {key}: {error.detail}; {hint}") from None
    output.warn(f"{key}: {warning.removeprefix('the value: ')}" for warning in warnings)
    return key, value


def node_document(data: bytes, source: str) -> Json:
    from kvclass.formats.documents import TEXT_KEYS
    from kvclass.formats.reading import parse

    try:
        document, warnings = parse(data, text_keys=TEXT_KEYS, max_bytes=limits.DOCUMENT_TEXT_BYTES)
    except KvclassError as error:
        raise type(error)(f"{source}: {error.detail}") from None
    output.warn(warnings)
    return document
