"""What a name may be, and its one stored spelling. lua/names.lua holds redis-cli to the same."""

import re

from kvclass.errors import Invalid, OverLimit
from kvclass.model import limits

DEFAULT_GROUP = "default"

_ASCII_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_SEPARATOR = re.compile(r"[/\s]")
ORDINARY_ID = re.compile(rf"[a-z0-9_.-]{{1,{limits.NAME_BYTES}}}(?<!\.)")
_NODE_URI = re.compile(r"(?:[Hh][Tt][Tt][Pp][Ss]?://[^/]+)?(?:/[^/]+)*/node/([^/?#]+)/?")


def plain_name(name: object, what: str) -> str:
    """The rule for every name: attributes, class parameters and environments have no other."""
    if not isinstance(name, str):
        raise Invalid(f"{what} must be text, not {name!r:.60}")
    if not name:
        raise Invalid(f"{what} is empty")
    if not name.isprintable() and _CONTROL.search(name):  # The first test is the quicker.
        raise Invalid(f"{what} {name!r:.80} holds a control character")
    if len(name.encode()) > limits.NAME_BYTES:
        raise OverLimit(f"{what} {name[:40]!r}... is over the limit of {limits.NAME_BYTES} bytes")
    return name


def fold(name: str) -> str:
    return (name.lower() if name.isascii() else name.translate(_ASCII_LOWER)).removesuffix(".")


def node_id(name: object) -> str:
    if isinstance(name, str):
        if ORDINARY_ID.fullmatch(name):
            return name
        name = fold(name)
    folded = plain_name(name, "a node id")
    if _SEPARATOR.search(folded):
        raise Invalid(f"the node id {folded!r} holds a space or a '/'")
    if folded.endswith("."):
        raise Invalid(f"the node id {folded + '.'!r} ends in more than one dot")
    return folded


def node_reference(reference: object) -> str:
    """The node that a name or a URI points at."""
    if isinstance(reference, str) and "/" in reference and (uri := _NODE_URI.fullmatch(reference)):
        reference = uri[1]
        if "%" in reference:
            from urllib.parse import unquote  # Slow to import, and most names need none of it.

            reference = unquote(reference, errors="surrogateescape")
    return node_id(reference)


def node_path(name: str) -> str:
    if ORDINARY_ID.fullmatch(name):
        return "/node/" + name
    from urllib.parse import quote

    return "/node/" + quote(name, safe=":@")


def class_name(name: object) -> str:
    bare = plain_name(name.removeprefix("::") if isinstance(name, str) else name, "a class name")
    if bare.startswith("::"):
        raise Invalid(f"the class name {name!r} starts with more than one '::'")
    return bare


def attribute_name(name: object) -> str:
    return plain_name(name, "an attribute name")
