"""What the consumers will not get, for a warning when it is written."""

from kvclass.model import Entry
from kvclass.render import ansible, cfengine, puppet


def omissions(entry: Entry) -> list[str]:
    """One sentence for each thing. Takes a resolved entry or a declared view."""
    return [*puppet.omissions(entry), *cfengine.omissions(entry), *ansible.omissions(entry)]
