"""A few facts under Facter 4's names, for hosts without it. None asks the network."""

from __future__ import annotations

import contextlib
import fcntl
import os
import socket
import sys

_SIOCGIFADDR = 0x8915
_OS_NAMES = {"rhel": "RedHat", "centos": "CentOS", "almalinux": "AlmaLinux", "sles": "SLES"}
_FAMILIES = {"debian": "Debian", "rhel": "RedHat", "fedora": "RedHat", "suse": "Suse"}


def builtin_facts(name: str) -> dict[str, object]:
    system = os.uname()
    hostname, _, domain = name.partition(".")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return {
        "kernel": system.sysname,
        "kernelrelease": system.release,
        "os": {**_distribution(system.sysname), "hardware": system.machine},
        "networking": {"fqdn": name, "hostname": hostname, "domain": domain, **_addresses()},
        "processors": {"count": os.cpu_count()},
        "memory": {"system": {"total_bytes": memory}},
    }


def _lines(path: str) -> list[str]:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read().splitlines()
    except FileNotFoundError:
        return []


def _distribution(kernel: str) -> dict[str, object]:
    pairs = (line.partition("=") for line in _lines("/etc/os-release"))
    fields = {key: value.strip("\"'") for key, _, value in pairs}
    known_as = fields.get("ID", "")
    name = _OS_NAMES.get(known_as) or known_as.capitalize() or kernel
    kin = [known_as, *fields.get("ID_LIKE", "").split()]
    family = next((_FAMILIES[each] for each in kin if each in _FAMILIES), name)
    full = fields.get("VERSION_ID", "")
    major = full if known_as == "ubuntu" else full.partition(".")[0]
    return {"name": name, "family": family, "release": {"full": full, "major": major}}


def _addresses() -> dict[str, object]:
    """The host's network addresses, read from the Linux kernel's tables."""
    if not sys.platform.startswith("linux"):
        return {}
    interfaces = {}
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # It has no IPv4 address.
                answer = fcntl.ioctl(handle, _SIOCGIFADDR, os.fsencode(name).ljust(256, b"\0"))
                interfaces[name] = {"ip": socket.inet_ntoa(answer[20:24])}
    routes = (line.split() for line in _lines("/proc/net/route"))
    defaults = [route[0] for route in routes if route[1:2] == ["00000000"]]
    for name in (*defaults, *interfaces):
        if name != "lo" and name in interfaces:
            return {"interfaces": interfaces, "primary": name, **interfaces[name]}
    return {"interfaces": interfaces}
