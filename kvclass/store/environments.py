"""The Puppet code of each environment, as last synced. It makes no revisions."""

import asyncio
from collections.abc import Iterator, Mapping

import msgspec
import zstandard

from kvclass.code.environment import Code
from kvclass.store.store import Damaged, Store


class Environments(Mapping[str, Code]):
    """A gateway's copy, level with the store after each round. Each is unpacked on first use."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._mark: object = None
        self._digests: dict[str, bytes] = {}
        self._packed: dict[bytes, bytes] = {}
        self._unpacked: dict[bytes, Code] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)

    def __contains__(self, name: object) -> bool:
        return name in self._digests

    def __getitem__(self, name: str) -> Code:
        digest = self._digests[name]
        if digest not in self._unpacked:
            self._unpacked[digest] = unpack(name, self._packed[digest])
        return self._unpacked[digest]

    async def follow(self, mark: object) -> None:
        """`mark` differs whenever an environment may have changed."""
        if mark == self._mark:
            return
        digests, packed = {}, {}
        for name, digest, code in await _stored(self._store, *self._packed):
            digests[name.decode()], packed[digest] = digest, code or self._packed.get(digest, b"")
        self._unpacked = {digest: one for digest, one in self._unpacked.items() if digest in packed}
        self._mark, self._digests, self._packed = mark, digests, packed

    async def put(self, name: str, code: Code) -> None:
        packed = zstandard.compress(msgspec.json.encode(code))
        await self._store.functions.write("kvclass_environment_put", name, packed)

    async def delete(self, name: str) -> None:
        await self._store.functions.write("kvclass_environment_delete", name)


async def _stored(store: Store, *known_digests: bytes) -> list[tuple[bytes, bytes, bytes]]:
    flat = await store.functions.read("kvclass_environments", *known_digests)
    return sorted(zip(flat[::3], flat[1::3], flat[2::3], strict=True))


def unpack(name: str, packed: bytes) -> Code:
    try:
        return msgspec.json.decode(zstandard.decompress(packed), type=Code)
    except (zstandard.ZstdError, msgspec.DecodeError):
        raise Damaged(
            f"the stored code of the environment {name!r} is damaged; run kvclass code sync"
        ) from None


async def damaged_environments(store: Store) -> list[str]:
    """A sentence for each, for `kvclass check`."""
    found = []
    for name, _, packed in await _stored(store):
        try:
            await asyncio.to_thread(unpack, name.decode(), packed)
        except Damaged as error:
            found.append(error.detail)
    return found
