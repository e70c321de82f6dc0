"""What a change must pass before it is stored. A check raises, or calls `context.warn`.

Checks see a dry run and a real write alike. Lua checks the hierarchy itself.
"""

from kvclass.changes import unsets
from kvclass.changes.base import Change, Context, Write
from kvclass.changes.effects import Effect
from kvclass.changes.typos import typos


def check_write(context: Context, change: Change, write: Write) -> None:
    """On every write, so these must be quick. `context.graph` is the whole fleet before it."""
    context.warn(*typos(context.graph, write.nodes, suggest=context.who.reads))


def needs_effect(context: Context, change: Change, write: Write) -> bool:
    """Whether `check_effect` could object. It costs a second call to Redis, to plan the write."""
    return any(map(unsets.has_dotted_unset, write.nodes))


async def check_effect(context: Context, change: Change, effect: Effect) -> None:
    """Also runs for every write that is previewed or limited."""
    if not (context.options.force or change.restores):
        unsets.refuse_keys_of_hashes(effect.before, effect.after, effect.impact.edited)
