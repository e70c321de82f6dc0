"""Flat records kept beside the fleet with redis-om. They make no revisions."""

import asyncio
import dataclasses
import types
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from redis.exceptions import ResponseError

from kvclass.errors import Unavailable
from kvclass.store.om_client import LinkedRedis
from kvclass.store.server import as_hash
from kvclass.store.store import Damaged, Store

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Record = TypeVar("Record", bound="DataclassInstance")

_DELETE = "redis.call('SREM', KEYS[2], ARGV[1]) return redis.call('DEL', KEYS[1])"


class SideRecords(Generic[Record]):
    """Records of one `shape`, each a hash at `{NAMESPACE}:record:MODEL:KEY`.

    The shape is a dataclass of text and numbers. No field may be None: redis-om would leave the
    old value in its place. Every method raises Unavailable while the store is away or emptied.
    """

    def __init__(
        self, store: Store, model_name: str, shape: type[Record], *, listed: bool = False
    ) -> None:
        """Only `listed` records are found by `keys` and `all`."""
        self._store = store
        self._is_listed = listed
        self._listing = f"{store.prefix}:records:{model_name}"
        self._model_name = model_name
        self._shape = shape
        self._model: Any = None
        self._defining = asyncio.Lock()

    async def keys(self) -> list[str]:
        await self._store.head()
        return sorted(map(bytes.decode, await self._store.link.read("SMEMBERS", self._listing)))

    async def get(self, key: str) -> Record | None:
        await self._store.head()
        # Not the model's `get`, which logs a warning for each reply that comes as bytes.
        stored = await self._store.link.read("HGETALL", self._redis_key(key))
        if not stored:
            return None
        pairs = as_hash(stored).items()
        model = await self._defined_model()
        try:
            loaded = model.model_validate({name.decode(): text.decode() for name, text in pairs})
        except ValueError:
            raise Damaged(f"{self._redis_key(key)} is damaged; delete it") from None
        return self._shape(**loaded.model_dump(exclude={"pk"}))

    async def all(self) -> dict[str, Record]:
        return {key: record for key in await self.keys() if (record := await self.get(key))}

    async def exists(self, key: str) -> bool:
        await self._store.head()
        return bool(await self._store.link.read("EXISTS", self._redis_key(key)))

    async def put(self, key: str, record: Record, *, only_new: bool = False) -> bool:
        """Whether it was stored."""
        model = await self._defined_model()
        await self._store.head()
        if self._is_listed:  # First, since `all` passes over a key that has no record.
            await self._store.link.write("SADD", self._listing, key)
        try:
            return await model(pk=key, **dataclasses.asdict(record)).save(nx=only_new) is not None
        except ResponseError as error:
            raise Unavailable(f"Redis refuses: {error}") from None

    async def delete(self, key: str) -> bool:
        """Whether there was such a record."""
        await self._store.head()
        return bool(
            await self._store.link.write(
                "EVAL", _DELETE, 2, self._redis_key(key), self._listing, key
            )
        )

    def _redis_key(self, key: str) -> str:
        return f"{self._store.prefix}:record:{self._model_name}:{key}"

    async def _defined_model(self) -> Any:
        async with self._defining:
            if self._model is None:
                self._model = await asyncio.to_thread(self._define_model)
        return self._model

    def _define_model(self) -> Any:
        from aredis_om import HashModel  # Slow to import, and large.

        class Meta:
            database = LinkedRedis(self._store.link)
            global_key_prefix = f"{self._store.prefix}:record"
            model_key_prefix = self._model_name

        fields = {field.name: field.type for field in dataclasses.fields(self._shape)}
        body = {"Meta": Meta, "__annotations__": fields, "__module__": __name__}
        return types.new_class(
            self._shape.__name__, (HashModel,), {"index": True}, lambda space: space.update(body)
        )
