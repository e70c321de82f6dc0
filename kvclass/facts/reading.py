"""Reads uploaded facts. They are what a machine printed, so they are repaired, not refused."""

import base64
import json
import math
import re
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from kvclass.errors import Invalid, Malformed, OverLimit, TooLarge
from kvclass.facts.packing import Packed, combined, pack
from kvclass.formats import reading, source, yaml_tree
from kvclass.formats.yaml_typing import YamlTyper
from kvclass.model import limits, names, values
from kvclass.model.nodes import Document
from kvclass.model.values import Json

# Each form that wraps facts: the key that holds them, and all other keys that it may have.
_ENVELOPES = {
    "values": {"name", "timestamp", "expiration"},
    "facts": {"certname", "name", "trusted"},
    "fact": {"trusted", "transaction_uuid", "seen"},
}
_ENVELOPE_KEYS = set().union(*_ENVELOPES.values())
_ADDED_BY_FOREMAN_SCRIPT = {"puppetmaster_fqdn", "environment"}
_LONG_DIGITS = b"0" * 19
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_IN_YAML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_REPLACED = "some facts are not UTF-8 text; their bad bytes were replaced with U+FFFD"


class Upload(NamedTuple):
    facts: Mapping[str, Json]
    trusted: Document | None  # None when the upload says nothing of them.
    warnings: list[str]
    host: str = ""  # Only where the body is what names the host.
    puppet_time: float | None = None  # When Puppet gathered them. None for the agent's facts.

    def over(self, stored: bytes | None) -> Mapping[str, Json]:
        """The facts that a lookup goes by. One that brings none goes by those stored."""
        if stored is None:
            return self.facts
        return Packed(
            combined(stored, pack(self.facts, self.puppet_time)) if self.facts else stored
        )


def read_packed(read: Callable[[bytes], Upload], data: bytes) -> Upload:
    """For another process to do: taking over many parsed values is as slow as parsing them."""
    upload = read(data)
    if len(orjson.dumps(upload.trusted)) > limits.DOCUMENT_BYTES:
        raise TooLarge(f"trusted is over the limit of {source.size(limits.DOCUMENT_BYTES)}")
    return upload._replace(facts=Packed(pack(upload.facts)))


def read_facts(data: bytes) -> Upload:
    if not data.strip():
        raise Invalid("the body is empty; to say that a host has no facts, send {}")
    return read_posted(data)._replace(puppet_time=None)


def read_posted(data: bytes) -> Upload:
    """The body of a lookup, which need not have any facts."""
    warnings: list[str] = []
    given, check = _parse(data, warnings) if data and not data.isspace() else ({}, _no_check)
    if not isinstance(given, dict):
        raise Invalid("facts must be a mapping")
    claimed = _unwrap(given)
    facts = _without_trusted(claimed)
    trusted = None if claimed is given else given.get("trusted")
    if trusted is not None and not isinstance(trusted, dict):
        raise Invalid("trusted must be a mapping")
    check(facts, "facts")
    check(trusted, "trusted")
    gathered = _gathered(given) if claimed is given.get("values") else time.time()
    return Upload(facts, trusted, warnings[:1], puppet_time=gathered)


def read_server_files(data: bytes, written: float | None, trusted: Document | None) -> Upload:
    """With `written`, the body is a file that Puppet Server wrote to its fact cache then."""
    if written is None:
        return read_posted(data)._replace(trusted=trusted)
    warnings: list[str] = []
    try:
        given, check = _parse(data, warnings)
        if not isinstance(given, dict) or not isinstance(given.get("values"), dict):
            raise Invalid("it has no mapping named values")
        facts = _without_trusted(given["values"])
        check(facts, "facts")
    except (Invalid, Malformed, OverLimit) as error:
        detail = f"cannot read the host's file in Puppet's fact cache: {error.detail}"
        raise type(error)(detail, **error.extra) from None
    # Not by its timestamp: a host whose clock is set back would keep its old facts.
    return Upload(facts, trusted, warnings[:1], puppet_time=min(written, time.time()))


def read_foreman(data: bytes) -> Upload:
    """`{facts, name, certname}`. The name is the host's own `fqdn` fact, so the certname leads."""
    warnings: list[str] = []
    given, check = _parse(data, warnings)
    if not isinstance(given, dict) or not isinstance(given.get("facts"), dict):
        raise Invalid("the body must be {certname, facts}, where facts is a mapping")
    host = given.get("certname") or given.get("name")
    if not isinstance(host, str):
        raise Invalid("the body must name the host, as text in certname or name")
    facts = _without_trusted(given["facts"])
    if facts.keys() <= _ADDED_BY_FOREMAN_SCRIPT:
        raise Invalid("the body has no facts of the host; those stored before stay")
    check(facts, "facts")
    return Upload(facts, None, warnings[:1], names.node_id(host), time.time())


def _gathered(cache_file: Document) -> float:
    """Its timestamp is by the host's own clock, so it can only make the facts older."""
    try:
        return min(datetime.fromisoformat(cache_file["timestamp"]).timestamp(), time.time())
    except (KeyError, TypeError, ValueError, OverflowError):
        return time.time()


def _without_trusted(facts: Document) -> Document:
    """A fact of that name is the host's own claim, whoever relays it."""
    facts = facts.copy()
    facts.pop("trusted", None)
    return facts


def _unwrap(given: Document) -> Document:
    for key, others in _ENVELOPES.items():
        if key in given and isinstance(given[key], dict | None) and given.keys() <= {key, *others}:
            return given[key] or {}
    return {} if given.keys() <= _ENVELOPE_KEYS else given


def _check(value: Json, where: str) -> None:
    values.check(value, where, depth=-1)


def _no_check(value: Json, where: str) -> None:
    pass


def _parse(data: bytes, warnings: list[str]) -> tuple[Json, Callable[[Json, str], None]]:
    """Also gives the check that its parts need. What orjson has read can only be too deep."""
    reading.check_density(data, limits.FACTS_BYTES)
    # orjson would read an integer beyond 64 bits as a float.
    if _LONG_DIGITS not in data.translate(_DIGITS_TO_ZERO):
        try:
            value = orjson.loads(data)
            return value, _no_check if values.is_shallow(value) else _check
        except orjson.JSONDecodeError:
            pass
    return _repaired(data, warnings), _check


def _repaired(data: bytes, warnings: list[str]) -> Json:
    text = data.decode(json.detect_encoding(data), "replace")
    warnings += [_REPLACED] * ("\ufffd" in text)
    if not re.match(r'\s*\{\s*"', text):
        return _parse_yaml(text, warnings)
    try:
        value = json.loads(
            text, strict=False, parse_constant=str, parse_int=_integer, parse_float=_float
        )
        spelled, replaced = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    except json.JSONDecodeError as error:
        cause = error.msg + source.hint(text, error.pos)
        raise Malformed(f"line {error.lineno}, column {error.colno}: {cause}") from None
    except RecursionError:
        raise OverLimit(f"nested deeper than the limit of {limits.VALUE_NESTING}") from None
    warnings += [_REPLACED] * bool(replaced)
    return json.loads(spelled) if replaced else value


def _integer(digits: str) -> int | str:
    return int(digits) if source.fits_64_bits(digits) else digits


def _float(digits: str) -> float | str:
    return float(digits) if math.isfinite(float(digits)) else digits


def _parse_yaml(text: str, warnings: list[str]) -> Json:
    def without_ruby(event: Any) -> None:
        tag = getattr(event, "tag", None) or ""
        if tag.endswith("binary") and hasattr(event, "value"):
            try:
                event.value = base64.b64decode(event.value).decode(errors="replace")
            except ValueError:
                raise Malformed("a !binary fact is not base64") from None
            warnings.extend([_REPLACED] * ("\ufffd" in event.value))
            event.tag = "!"
        elif tag.startswith("!ruby/"):
            event.tag = "!"

    printable, replaced = _NOT_IN_YAML.subn("\ufffd", text)
    warnings += [_REPLACED] * bool(replaced)
    try:
        trees = yaml_tree.trees(printable, limits.FACTS_BYTES, without_ruby, limits.BODY_VALUES)
        tree = next(trees, None)
        if tree and tree.mistakes:
            raise tree.mistakes[0]
        return YamlTyper((), is_typed=False).document(tree.root, tree.place) if tree else {}
    except source.Mistake as mistake:
        raise mistake.refusal() from None
