"""Who may use a gateway that has no token yet: its own user, root, and Puppet Server's user."""

import contextlib
import os
import pwd
from weakref import WeakKeyDictionary

from aiohttp import HttpVersion10, web
from multidict import istr

from kvclass.access.scopes import LOCAL_ADMIN, Principal
from kvclass.errors import Unauthenticated
from kvclass.web.access.socket_owner import peer_uid

_PUPPET = Principal("user:puppet", ("enc",))
_PROXY_HEADERS = tuple(map(istr, (
    "Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP",
)))  # fmt: skip

_by_connection: WeakKeyDictionary[object, Principal] = WeakKeyDictionary()


def local_user(request: web.Request) -> Principal:
    if _came_through_a_proxy(request):
        raise _refusal("takes no request through a proxy")
    who = _by_connection.get(request.protocol)
    if who is None:
        who = _by_connection[request.protocol] = _peer(request)
    return who


def _came_through_a_proxy(request: web.Request) -> bool:
    """Its user says nothing of who is behind it. nginx adds no header, but has its own manner."""
    headers = request.headers
    if any(map(headers.__contains__, _PROXY_HEADERS)):
        return True
    return request.version == HttpVersion10 and headers.get("Connection") == "close"


def _peer(request: web.Request) -> Principal:
    connection = request.get_extra_info("socket")
    uid = None if connection is None else peer_uid(connection)
    if uid in (0, os.geteuid()):
        return LOCAL_ADMIN
    with contextlib.suppress(KeyError):
        if uid == pwd.getpwnam("puppet").pw_uid:
            return _PUPPET
    raise _refusal("answers only the user who runs it, root and puppet")


def _refusal(rule: str) -> Unauthenticated:
    return Unauthenticated(
        f"this gateway has no token yet, so it {rule}; as root or the gateway's user, on its "
        "machine, run `kvclass token create NAME --scope admin`, and send that token"
    )
