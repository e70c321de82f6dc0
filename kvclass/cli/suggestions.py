"""Says which hosts an unknown name, such as one without its domain, may stand for."""

import re

from kvclass.cli.options import connect
from kvclass.errors import KvclassError
from kvclass.model.near_names import NearNames
from kvclass.model.nodes import HOST

_NO_NODE = re.compile(r"""there is no node ['"]([^'"]+)['"]""")
_MOST = 5


def hosts_meant(error: KvclassError) -> str:
    """A suffix for the message. It asks with the user's token, and so tells only what that may."""
    unknown = error.extra.get("unknown") or _NO_NODE.findall(error.detail)
    if not unknown or "did you mean" in error.detail:
        return ""
    try:
        near = NearNames(set(connect().nodes(kind=HOST)))
    except KvclassError:
        return ""
    meant = [" or ".join(map(repr, it)) for name in unknown[:_MOST] if (it := near.to(name))]
    return f"; did you mean {', '.join(meant)}?" if meant else ""
