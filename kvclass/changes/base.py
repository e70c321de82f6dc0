"""What every change has in common: who makes it, with which options, and what comes of it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import msgspec

from kvclass.access.scopes import Principal
from kvclass.access.secrets import hidden_from
from kvclass.changes.authorisation import authorise
from kvclass.changes.transition import Transition
from kvclass.errors import ChangeMoved, Frozen, Outdated, Unavailable
from kvclass.fleet.follower import Follower
from kvclass.fleet.matcher import Matcher
from kvclass.fleet.replica import Replica
from kvclass.history.preview import Preview
from kvclass.inheritance.graph import Graph, Impact
from kvclass.model.nodes import BatchItem, Document, Node
from kvclass.model.values import Json
from kvclass.search.index import Index
from kvclass.store import operations
from kvclass.store.operations import Operation
from kvclass.store.records import Position

# These say nothing against a stored change, which stays due.
PASSING = (ChangeMoved, Frozen, Outdated, Unavailable)
# Gives the queries of queues and saved reports, by what a message calls each.
StoredQueries = Callable[[], Awaitable[dict[str, str]]]


class Outlook(NamedTuple):
    """What a write is about to do. The graphs are as in `effects.Effect`; nothing is redacted."""

    before: Graph
    after: Graph  # With stand-ins for the secrets that its actor gave and may not see.
    real: Graph  # As `after`, without stand-ins.
    impact: Impact
    renames: dict[str, str]
    found: Preview
    taken: Mapping[str, Sequence[str]]  # Declarations whose expiry it ends or extends, unedited.
    is_staged: bool = False


@dataclass(slots=True)
class Step:
    """Ties a write to a stored change, whose record moves in the same call to Redis."""

    change_id: str
    move: Document | None = None  # From `StoredChange.move`.
    # Gives the move once the write is planned, or raises to stop it.
    review: Callable[["Context", Outlook], Awaitable[Document]] | None = None
    approved_by: str = ""
    has_approval: bool = False  # Or it will wait for that, so the policy has no objection.
    may_ask_approval: bool = False  # The policy's objection is left in the result, for `review`.
    only_checks: bool = False  # All but the commit.
    unstageable: str = ""  # Why the stages that the policy asks for were refused.
    is_temporary: bool = False
    undoes: bool = False
    is_by_timer: bool = False  # Nobody waits for warnings, or for hosts to follow the rules.


class Actor(NamedTuple):
    """Who makes a change."""

    principal: Principal
    # Raises if the right to write has ended meanwhile, as by a revoked token or a lost lease.
    confirm: Callable[[], Awaitable[None]] | None = None
    obeys_freeze: bool = False  # Even with the scope admin.
    is_up_to_date: bool = False  # The replica was just checked, so the first attempt need not.
    step: Step | None = None


class Options(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What any change can be sent with."""

    comment: str = ""
    change_id: str = ""
    force: bool = False
    unchecked: bool = False  # Not held to the code and the schemas; history says so.
    dry_run: bool = False
    max_affected: int | None = None
    if_effect: str | None = None
    override: bool = (
        False  # An admin's: passes the policy, and withdraws staged changes in its way.
    )
    examples: int = 3
    if_match: frozenset[str] | None = None
    if_none_match: frozenset[str] | None = None


@dataclass(slots=True)
class Result:
    """What a change did, or would do. The later fields are set by the changes that have them."""

    position: Position
    changed: bool = True
    warnings: list[str] = field(default_factory=list)
    effect: Preview | None = None  # With `dry_run`, `max_affected` or `if_effect`.
    moved: int | None = None  # Hosts that rules moved because of it.
    is_settled: bool = False  # It left no host to be matched against the rules.
    created: int = 0
    updated: int = 0
    deleted: int = 0
    # Of a class's members.
    is_new: bool = False
    added: int = 0
    removed: int = 0
    skipped: Sequence[str] = ()
    unknown: Sequence[str] = ()
    hosts: int = 0  # That a query found.
    matched: Sequence[str] = ()  # The rule groups of a host that sent facts.
    reverted: Sequence[int] = ()
    withdrawn: Sequence[str] = ()  # The staged changes that `override` ended.
    # Of a stored change.
    change_id: str = ""
    state: str = ""
    affected: int | None = None
    stages: Sequence[str] = ()
    # The policy's objection: in a dry run, and where `override` let the write through.
    needs_approval: str = ""
    overridden: str = ""
    pe_reply: Json = None  # What Puppet Enterprise's API answers with.


@dataclass(slots=True)
class Write:
    """A change, worked out for the fleet as it is now.

    It is worked out again if a node in `versions` changes first, or the store leaves `position`.
    """

    operation: Operation | None  # None if only `transition` can hold it, or there is nothing to do.
    versions: Mapping[str, str | None] = field(default_factory=dict)
    position: Position | None = None
    transition: Transition | None = None  # Lets it go in steps, if it is too large for one.
    nodes: Sequence[Node] = ()  # The documents that its author wrote, for checks and warnings.
    seconds: float | None = None  # The longest to wait for Redis to take it.
    comment: str = ""  # Unless the options have one.
    change_id: str = ""  # Likewise.
    source: str = ""  # That history names as its author.
    reverts: Sequence[int] = ()  # The revisions that it undoes.
    is_authorised: bool = False  # `build` has seen to that, by rules of its own.
    named: Sequence[Document] = ()  # What it means to write, if that may stand; see restated.py.
    # Of a `transition`, which Lua does not plan: as in `Outlook`.
    taken: Mapping[str, Sequence[str]] = field(default_factory=dict)
    stages: "Change | None" = None  # The change that it is of, if that is to be stored as staged.

    @property
    def sends_facts(self) -> bool:
        return self.operation is not None and self.operation.name == "put_facts"

    @classmethod
    async def of(cls, transition: Transition, comment: str) -> "Write":
        operation = await asyncio.to_thread(lambda: transition.operation(transition.changed_nodes))
        versions = transition.versions(transition.changed_nodes)
        return cls(operation, versions, transition=transition, comment=comment)


@dataclass(slots=True)
class Context:
    """What a change is worked out from. The replica moves on at every `await`."""

    who: Principal
    options: Options
    replica: Replica
    follower: Follower
    rules: Matcher
    index: Index
    stored_queries: StoredQueries
    result: Result  # For warnings, and whatever else is known before the write.
    first_tried: float  # By the monotonic clock; a write starts over when it is overtaken.
    step: Step | None = None

    @property
    def graph(self) -> Graph:
        return self.replica.graph

    @property
    def hidden(self) -> frozenset[str]:
        """The names whose values the actor may not see."""
        return hidden_from(self.who, self.graph)

    @property
    def only_plans(self) -> bool:
        """Whether this is a dry run by someone who may try any change."""
        return self.options.dry_run and self.who.plans

    @property
    def stores_nothing(self) -> bool:
        return self.options.dry_run or (self.step is not None and self.step.only_checks)

    def warn(self, *warnings: str) -> None:
        self.result.warnings += warnings

    def authorise(self, operation: Operation) -> None:
        if not self.only_plans:
            authorise(self.who, self.graph, operation)

    def versions(self, names: Iterable[str]) -> dict[str, str | None]:
        return {name: self.replica.versions.get(name) for name in names}

    def write(self, items: Sequence[BatchItem], depends_on: Iterable[str] = ()) -> Write:
        """For a change that comes down to whole documents."""
        operation = operations.batch(items, force=self.options.force)
        return Write(operation, self.versions(depends_on), nodes=nodes_among(items))


def nodes_among(items: Iterable[BatchItem]) -> list[Node]:
    return [item for item in items if isinstance(item, Node)]


class Change(msgspec.Struct, tag=True, omit_defaults=True, forbid_unknown_fields=True, dict=True):
    """Holds plain JSON, which is checked each time that it is made. See `kinds.py` for the list."""

    restores: ClassVar[bool] = False  # It only brings back what was stored before.
    is_checked: ClassVar[bool] = True  # False for the steps of a change that has been checked.

    async def build(self, context: Context) -> Write:
        """Stores nothing, and may be called again."""
        raise NotImplementedError

    def document(self) -> Document:
        """The JSON form, which `kinds.read_change` takes back."""
        document: Document = msgspec.to_builtins(self, enc_hook=dict)
        return document
