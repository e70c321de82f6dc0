"""What the consumers will not get, for a warning when it is written."""

from collections.abc import Collection

from kvclass.model.nodes import Entry
from kvclass.render import ansible, cfengine, puppet


def omissions(entry: Entry, tags: Collection[str] = ()) -> list[str]:
    """One sentence for each thing. Takes a resolved entry or a declared view."""
    return [*puppet.omissions(entry, tags), *cfengine.omissions(entry), *ansible.omissions(entry)]
