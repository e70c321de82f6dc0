"""The answer for Salt's `ext_nodes`: which states a minion gets, from which environment."""

import re
from collections.abc import Collection

from kvclass.model.nodes import Document, Entry
from kvclass.render.puppet import AGENT_SPECIFIED

DEFAULT_SALTENV = "base"

# Salt takes a state's name for a glob and a path, so a class named `*` would apply every state.
_STATE_NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*", re.ASCII)


def top(
    entry: Entry, tags: Collection[str], saltenv: str | None = None, production: str | None = None
) -> Document:
    """`saltenv` stands for every environment, and `production` for the one of that name."""
    names = (name.replace("::", ".") for name in entry["class"] if name not in tags)
    declared = entry.get("environment", AGENT_SPECIFIED)
    renamed = {AGENT_SPECIFIED: DEFAULT_SALTENV, "production": production or "production"}
    return {
        "classes": list(dict.fromkeys(filter(_STATE_NAME.fullmatch, names))),
        "environment": saltenv or renamed.get(declared, declared),
    }
