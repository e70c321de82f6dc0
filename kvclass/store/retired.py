"""The records of retired hosts, which lua/retired.lua writes."""

from collections.abc import Sequence

import msgspec

from kvclass.model.nodes import Document
from kvclass.store.store import BULK_SECONDS, Store

_PER_READ = 500


class Retirement(msgspec.Struct):
    node: Document  # As it was stored.
    revision: int
    time: float
    actor: str
    comment: str
    token: list[str]  # The digests of the tokens that ended with it.
    # Its temporary edits: for each declaration, the change and the text that stood before.
    temporary: dict[str, tuple[str, str | bool]] = {}


async def retired_names(store: Store) -> set[str]:
    found = await store.link.read("HKEYS", f"{store.prefix}:retired", seconds=BULK_SECONDS)
    return set(map(bytes.decode, found))


async def retirements(store: Store, names: Sequence[str]) -> dict[str, Retirement]:
    found = await retirement_texts(store, names)
    return {name: msgspec.json.decode(text, type=Retirement) for name, text in found.items()}


async def retirement_texts(store: Store, names: Sequence[str]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    for start in range(0, len(names), _PER_READ):
        some = names[start : start + _PER_READ]
        texts = await store.link.read("HMGET", f"{store.prefix}:retired", *some)
        found |= {name: text for name, text in zip(some, texts, strict=True) if text}
    return found
