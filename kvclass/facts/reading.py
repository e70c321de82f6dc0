"""Reads uploaded facts."""

from typing import NamedTuple

from kvclass import limits
from kvclass.errors import Invalid
from kvclass.formats.reading import parse
from kvclass.model import Document


class Upload(NamedTuple):
    facts: Document
    trusted: Document | None
    warnings: list[str]
    name: str | None


def read_facts(data: bytes, media_type: str = "") -> Upload:
    given = parse(data, media_type=media_type, max_bytes=limits.FACTS_BYTES).value
    if not isinstance(given, dict):
        raise Invalid("facts must be a mapping")
    trusted = given.pop("trusted", None)
    facts = next((given[key] for key in ("fact", "facts", "values") if key in given), given)
    return Upload({} if set(facts) == {"certname"} else facts, trusted, [], given.get("certname"))


def read_posted(data: bytes, media_type: str = "") -> Upload:
    return read_facts(data if data.strip() else b"{}", media_type)
