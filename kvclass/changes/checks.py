"""What a change must pass before it is stored. A check raises, or calls `context.warn`.

Checks see a dry run and a real write alike. Lua checks the hierarchy itself.
"""

from kvclass.changes import breaks_code, class_names, overlaps, puppet_faults, unsets
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.batch import Import, exported_nodes
from kvclass.changes.effects import Effect
from kvclass.changes.typos import typos
from kvclass.changes.unsent_facts import refuse_moves_by_unsent_facts
from kvclass.fleet import exposure
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.staged import possible_sides
from kvclass.model.nodes import GROUP
from kvclass.pe.nodes import record_of


async def check_write(context: Context, change: Change, write: Write) -> None:
    """On every write, so these must be quick. `context.graph` is the whole fleet before it."""
    if write.sends_facts:
        return  # They declare nothing.
    overlaps.guard(context, change, write)
    class_names.check(context, change, write)
    context.warn(*typos(context.graph, write.nodes, suggest=context.who.reads))
    if not (context.options.force or change.restores):
        # PE's clients have no way to force a write.
        rules = [node for node in write.nodes if node.match and record_of(node) is None]
        await refuse_moves_by_unsent_facts(context.follower.store.facts, context.graph, rules)


def needs_effect(context: Context, change: Change, write: Write) -> bool:
    """Whether `check_effect` could object. It costs a second call to Redis, to plan the write."""
    if write.sends_facts or not change.is_checked:
        return False
    if context.graph.staged and write.operation:
        return True  # The quick tests below know nothing of staged edits.
    return (
        _may_expose_secrets(context.graph, write)
        or any(map(unsets.has_dotted_unset, write.nodes))
        or puppet_faults.are_possible(context.graph, write.nodes)
        or breaks_code.is_possible(context, write)
    )


async def check_both_sides(context: Context, change: Change, effect: Effect) -> None:
    """On every side, since any may come to stand."""
    staged, warnings = effect.after.staged, context.result.warnings
    for side in possible_sides(staged) if change.is_checked else ():
        before, after = effect.before.side(side), effect.after.side(side)
        await check_effect(context, change, effect._replace(before=before, after=after))
    if staged:
        warnings[:] = dict.fromkeys(warnings)


async def check_effect(context: Context, change: Change, effect: Effect) -> None:
    """Also runs for every write that is previewed or limited."""
    context.warn(*exposure.refuse_new_exposures(effect.before, effect.after))
    if not (context.options.force or change.restores):
        # Another store's export may hold one, and its hosts get here what they got there.
        copied = exported_nodes(change) - effect.before.nodes.keys()
        unsets.refuse_keys_of_hashes(effect.before, effect.after, effect.impact.edited - copied)
        await puppet_faults.refuse_new(context, effect)
    # An import holds stand-ins for the secrets that its author may not see.
    stand_ins = context.hidden if isinstance(change, Import) else frozenset()
    await breaks_code.refuse_new(context, effect, stand_ins)


def _may_expose_secrets(graph: Graph, write: Write) -> bool:
    request = write.operation.request if write.operation else {}
    may_mark = any(given.keys() - {"merge"} for given in request.get("attribute", {}).values())
    if not (may_mark or exposure.guarded_names(graph)):
        return False
    nodes = list(write.nodes)
    if write.transition:
        nodes += filter(None, map(write.transition.after.nodes.get, write.transition.changed_nodes))
    if member := graph.nodes.get(request.get("node", "")):
        nodes.append(member)
    if any(node.match for node in nodes):
        return True
    is_inherited = any(node.kind == GROUP or graph.passes_on(node.node_id) for node in nodes)
    return (may_mark or is_inherited) and exposure.has_open_rule(graph)
