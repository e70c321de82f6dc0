"""How far one revision has reached the hosts that it changed."""

from collections.abc import AsyncIterator, Mapping

from kvclass.errors import Gone
from kvclass.fleet.turns import in_turns
from kvclass.inheritance.changes import inverse
from kvclass.model.nodes import HOST
from kvclass.runs.past import PastDigests
from kvclass.store.records import Revision
from kvclass.store.runs import HostRuns


async def changed_hosts(past: PastDigests, revision: Revision) -> dict[str, int]:
    """Those whose classification it made or altered, each with its digest afterwards."""
    number = revision.position.revision
    if not (after := await past.of_revision(number)):
        raise Gone(f"revision {number} is too far back to tell which hosts it changed")
    before, impact = after.changed(inverse(revision.change))
    changed = {}
    async for name in in_turns(after.graph.nodes if impact.classes else impact.reached):
        old, new = before.graph.nodes.get(name), after.graph.nodes.get(name)
        if new and new.kind == HOST and (not old or before.of(old) != after.of(new)):
            changed[name] = after.of(new)
    return changed


async def renamed_since(changed: dict[str, int], later: AsyncIterator[Revision]) -> dict[str, int]:
    """Under the names that their runs now have. `later` gives the newest revision first."""
    names: dict[str, str] = {}
    async for revision in later:
        renames = [item for item in revision.change if "renamed" in item]
        names |= {item["before"]: names.get(item["after"], item["after"]) for item in renames}
    return {names.get(name, name): digest for name, digest in changed.items()}


def uptake(
    revision: Revision, changed: Mapping[str, int], runs: Mapping[str, HostRuns]
) -> dict[str, int]:
    """A host has applied it if its last good run used that classification, or a later one."""
    reporting = applied = failing = 0
    for name in changed.keys() & runs.keys():
        _, (last, *_), used = runs[name]
        reporting += 1
        failing += last.failed and last.began >= revision.time
        if used and used.digest is not None:
            applied += used.revision >= revision.position.revision or used.digest == changed[name]
    return {"hosts": len(changed), "reporting": reporting, "applied": applied, "failing": failing}
