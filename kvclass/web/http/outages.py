"""What a caller is told of an outage. Only an admin learns where Redis is."""

import re

from kvclass.access.scopes import Principal
from kvclass.errors import KvclassError, OutcomeUnknown, Unavailable

# As redis-py and the system write them: HOST:PORT, an IP address, a socket's path, or a repr.
_ADDRESS = re.compile(
    r"\S:\d{1,5}\b|\d+\.\d+\.\d+\.\d+|\b(to|from) /|/[^\s/]+/|\.sock\b|\b(host|path)="
)
_CAUSE = re.compile(r"(: | \().*", re.S)


def as_told_to(who: Principal, error: KvclassError) -> KvclassError:
    """The whole cause goes, not just the match: a path may hold spaces."""
    if who.is_admin or not isinstance(error, Unavailable) or not _ADDRESS.search(error.detail):
        return error
    detail = _CAUSE.sub("", error.detail)
    if _ADDRESS.search(detail):
        detail = "the store is away"
    if isinstance(error, OutcomeUnknown):
        detail += "; the write may or may not have been made"
    return type(error)(detail, **error.extra)
