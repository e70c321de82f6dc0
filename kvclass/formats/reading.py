"""Reads one document from a request body, as JSON if it is JSON, else as YAML."""

import re
from collections.abc import Collection
from itertools import islice
from typing import NamedTuple

from kvclass.errors import Malformed, TooLarge
from kvclass.formats import json_reading, source, yaml_tree
from kvclass.formats.json_reading import NotJson
from kvclass.formats.source import Mistake
from kvclass.formats.yaml_typing import YamlTyper
from kvclass.model import limits
from kvclass.model.values import Json

# Both JSON and YAML, and they disagree on 1.10. Only JSON writers use exponents.
_BARE_NUMBER = re.compile(r"[ \r\n]*+-?[0-9]++(?:\.[0-9]++)?[ \r\n]*+")
_DOCUMENT_MARKERS = re.compile(r"\A---(?=\s)|^\.\.\.\Z", re.M)


class Parsed(NamedTuple):
    value: Json
    warnings: list[str]


def parse(
    data: bytes,
    *,
    media_type: str = "",
    text_keys: Collection[str] = (),
    max_bytes: int = limits.DOCUMENT_BYTES,
) -> Parsed:
    """The media type only settles doubts, because curl sends a wrong one by default.

    YAML scalars under `text_keys`, in the top mapping or each mapping of the top list, are text.
    JSON says what type it means, so its values are never converted.
    """
    if len(data) > max_bytes:
        raise TooLarge(f"the document is over the limit of {source.size(max_bytes)}")
    check_density(data, max_bytes)
    media_type = media_type.partition(";")[0].strip().lower()
    try:
        return _parse_text(source.decode(data), media_type, text_keys, max_bytes)
    except Mistake as mistake:
        raise mistake.refusal() from None


def check_density(data: bytes, max_bytes: int) -> None:
    """Bounds the values that JSON would make, before any is made."""
    most = max(limits.BODY_VALUES, max_bytes // limits.BYTES_PER_JSON_VALUE)
    if len(data) > most and sum(map(data.count, (b",", b"[", b"{"))) > most:
        raise TooLarge(
            f"the body is over the limit of {most:,} values, counted by its commas and brackets"
        )


def _parse_text(text: str, media_type: str, text_keys: Collection[str], max_bytes: int) -> Parsed:
    if not text or text.isspace():
        raise _empty()
    says_json = media_type.endswith("json")
    if not says_json and _BARE_NUMBER.fullmatch(text):
        return _parse_yaml(text, text_keys, max_bytes)
    try:
        return Parsed(json_reading.load(text), [])
    except NotJson as error:
        not_json = error
    like_json = json_reading.starts_like_json(text) and not media_type.endswith("yaml")
    try:
        parsed = _parse_yaml(text, text_keys, max_bytes, media_type.endswith("yaml"))
    except yaml_tree.NotYaml:
        if says_json or like_json:
            raise not_json from None
        raise
    if like_json or (says_json and text.lstrip().startswith(("{", "[", '"'))):
        parsed.warnings.insert(0, f"line {not_json.line}: {not_json.forgiven()}")
    return parsed


def _parse_yaml(
    text: str, text_keys: Collection[str], max_bytes: int, says_yaml: bool = False
) -> Parsed:
    trees = list(islice(yaml_tree.trees(text, max_bytes, max_values=limits.BODY_VALUES), 2))
    if not trees:
        raise _empty()
    if len(trees) > 1:
        raise Mistake("a second YAML document starts here; send one, or a list", trees[1].place)
    tree = trees[0]
    if tree.mistakes:
        raise tree.mistakes[0]
    typer = YamlTyper(text_keys)
    value = typer.document(tree.root, tree.place)
    if not text_keys and not isinstance(value, dict | list):
        _check_whole(text, says_yaml)
    return Parsed(value, [warning for _, warning in typer.warnings()])


def _check_whole(text: str, says_yaml: bool) -> None:
    """A lone value is often sent as plain text, of which YAML would drop or change a part."""
    bare = _DOCUMENT_MARKERS.sub("", text.strip()).strip()
    if bare.startswith(('"', "'", "|", ">", "!!")):
        return
    if re.search(r"(?:^|\s)#", bare):
        loss = "take what follows a # for a comment"
    elif bare.startswith(("&", "!", "%")):
        loss = f"drop the word that starts with {bare[0]}"
    elif "\n" in bare and not says_yaml:
        loss = "join its lines"
    else:
        return
    raise Malformed(
        f"this is not JSON, and YAML would {loss}; if it is text, send it as a JSON string"
    )


def _empty() -> Malformed:
    return Malformed("the document is empty; expected JSON or YAML", line=1, column=1)
