"""Asks Linux which user owns the other end of a loopback connection; see sock_diag(7)."""

import os
import socket
import struct

_NETLINK_SOCK_DIAG = 4
_SOCK_DIAG_BY_FAMILY = 20
_NLM_F_REQUEST = 1
_TCP_LISTEN = 10
_ANY = 0xFFFFFFFF

_REQUEST = struct.Struct("=IHH8x BB2xI 36s 4xII")  # nlmsghdr and inet_diag_req_v2
_ENDS = struct.Struct("!HH16s16s")
_REPLY = struct.Struct("=4xH10x xB62xII")  # Of nlmsghdr and inet_diag_msg: type, state, uid, inode


def peer_uid(connection: socket.socket) -> int | None:
    """None unless a process of this machine still holds the other end."""
    try:
        reply = _ask(connection)
        connection.getpeername()  # Fails after a reset, when another socket may have those ports.
    except OSError:
        return None
    if len(reply) < _REPLY.size:
        return None
    kind, state, uid, inode = _REPLY.unpack_from(reply)
    # A closed socket has no inode and reads as root's. For one that is gone, a listener may answer.
    is_held = kind == _SOCK_DIAG_BY_FAMILY and inode and state != _TCP_LISTEN
    return int(uid) if is_held else None


def can_be_told(family: socket.AddressFamily, host: str) -> bool:
    """Tried on a connection to ourselves, since sandboxes and other systems have no sock_diag."""
    if not hasattr(socket, "AF_NETLINK"):
        return False
    try:
        with (
            socket.create_server((host, 0), family=family) as listener,
            socket.socket(family) as client,
        ):
            client.connect(listener.getsockname())
            with listener.accept()[0] as accepted:
                return peer_uid(accepted) == os.geteuid()
    except OSError:
        return False


def _ask(connection: socket.socket) -> bytes:
    family, peer, own = connection.family, connection.getpeername(), connection.getsockname()
    addresses = socket.inet_pton(family, peer[0]), socket.inet_pton(family, own[0])
    header = _REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST
    ends = _ENDS.pack(peer[1], own[1], *addresses)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(_REQUEST.pack(*header, family, socket.IPPROTO_TCP, _ANY, ends, _ANY, _ANY))
        return kernel.recv(1024, socket.MSG_DONTWAIT)
