"""How far along history each queue has come. A cursor moves only together with its jobs."""

from kvclass.errors import Outdated
from kvclass.jobs.store.packs import Pack
from kvclass.jobs.store.records import StoredQueue, batch_text, causes_of
from kvclass.jobs.store.script import Script
from kvclass.model.changes import is_id
from kvclass.store.records import Position, Revision
from kvclass.store.store import Store


class Round:
    """Writes only to the store that the cursors were read from."""

    def __init__(self, script: Script, store_id: bytes) -> None:
        self._script = script
        self._store_id = store_id

    async def write(self, action: str, *arguments: object, replicated: bool = True) -> bool:
        """Runs one action of the jobs' script, and tells whether the store accepted it."""
        taken = await self._script.write(action, self._store_id, *arguments, replicated=replicated)
        return bool(taken)

    async def take_turn(self, owner: str, seconds: float) -> bool:
        """Takes or renews the lease. It only spares work: the cursors keep jobs from doubling."""
        return await self.write("take_turn", owner, int(seconds * 1000), replicated=False)


class Cursor:
    """`REV-TAG`, and within a revision whose jobs are only partly made, the last host done."""

    def __init__(self, this_round: Round, queue: StoredQueue) -> None:
        self._round = this_round
        self.queue = queue
        self.name: str = queue.record["name"]
        self._set(queue.cursor)

    def _set(self, text: str) -> None:
        position, _, self.host = text.partition(" ")
        self.position = Position.parse(position or "0-none")
        self._text = text

    @property
    def done(self) -> int:
        """The last revision that has all its jobs."""
        return self.position.revision - bool(self.host)

    def is_at(self, position: Position) -> bool:
        return self.position == position and not self.host

    async def dispatch(
        self, revision: Revision, pack: Pack, *, total: int, is_last: bool, secrets: bool
    ) -> None:
        """`total` is how many jobs the revision makes in all."""
        position, causes = revision.position, "/".join(causes_of(revision))
        to = str(position) if is_last else f"{position} {pack.jobs[-1][0]}"
        batch = batch_text(pack, position.revision, secrets=secrets, causes=causes)
        uncounted = 0 if self.position == position else total
        change = revision.change_id if is_id(revision.change_id) else "", int(revision.undoes)
        await self._move("dispatch", to, batch, pack.data, int(revision.time), uncounted, *change)

    async def pass_to(self, position: Position) -> None:
        """Moves the cursor past revisions that make no jobs."""
        await self._move("pass", str(position))

    async def skip_to(self, position: Position, reason: str) -> None:
        """Over changes that cannot be known, which pauses the queue."""
        await self._move("skip", str(position), reason)

    async def _move(self, action: str, to: str, *arguments: object) -> None:
        if not await self._round.write(action, self.name, self._text, to, *arguments):
            raise Outdated(f"the cursor of the queue {self.name} has moved")
        self._set(to)


class Cursors:
    def __init__(self, store: Store) -> None:
        self._link = store.link
        self._script = Script(store)

    async def exist(self) -> bool:
        return bool(await self._link.read("EXISTS", self._script.key("queues")))

    async def behind(self) -> tuple[Round, Position, list[Cursor]]:
        """With the store's position, and the cursors that were elsewhere at that moment."""
        store_id, text, queues = await self._script.read("queues")
        this_round = Round(self._script, store_id)
        head = Position.parse(text.decode())
        cursors = (Cursor(this_round, StoredQueue.parse(queue)) for queue in queues)
        return this_round, head, [cursor for cursor in cursors if not cursor.is_at(head)]
