"""Facts of real size for any number of hosts, varied from a few models."""

import base64
import json
import random
import re
from pathlib import Path
from typing import Any

from tests.support import ROOT

Facts = dict[str, Any]

FACTERDB = ROOT.parent / "shared/samples/facterdb"
_SYSTEMS = (("Debian", "6.1.0-18"), ("RedHat", "5.14.0-362"), ("Suse", "5.14.21"))
_GAUGE = re.compile(r'(available_bytes|used_bytes|seconds)":\d+')


def models(folder: Path = FACTERDB) -> tuple[str, list[Facts]]:
    """Where they come from, and the models."""
    if files := sorted(folder.rglob("*.facts")):
        return f"{len(files)} files of FacterDB", [json.loads(f.read_bytes()) for f in files]
    return f"{len(_SYSTEMS)} synthetic sets", [synthetic(*system) for system in _SYSTEMS]


def address_of(number: int) -> str:
    return f"10.{100 + (number >> 16)}.{number >> 8 & 255}.{number & 255}"


class Template:
    def __init__(self, model: Facts) -> None:
        self._text = json.dumps(model, separators=(",", ":"))
        self._identity = [model["networking"][key] for key in ("fqdn", "hostname", "ip", "mac")]

    def body(self, host: str, number: int, chance: random.Random) -> bytes:
        """With the host's own names and addresses, and fresh readings of memory, disks, uptime."""
        own = (host, host.partition(".")[0], address_of(number), chance.randbytes(6).hex(":"))
        text = _GAUGE.sub(lambda found: f'{found[1]}":{chance.getrandbits(30)}', self._text)
        for old, new in zip(self._identity, own, strict=True):
            text = text.replace(f'"{old}"', f'"{new}"')
        return text.encode()


def synthetic(family: str, kernel: str) -> Facts:
    """In Facter's shape. Keys and serial numbers are random, as they do not compress."""
    chance = random.Random(family)

    def usage() -> Facts:
        sizes = {name: chance.getrandbits(36) for name in ("available", "used", "total")}
        texts = {name: f"{size / 2**30:.2f} GiB" for name, size in sizes.items()}
        return texts | {f"{name}_bytes": size for name, size in sizes.items()}

    def interface(number: int) -> Facts:
        return {
            "ip": f"192.0.2.{number + 10}",
            "ip6": f"fe80::{chance.randbytes(8).hex(':', 2)}",
            "mac": chance.randbytes(6).hex(":"),
            "mtu": 1500,
            "netmask": "255.255.255.0",
            "network": "192.0.2.0",
        }

    interfaces = {f"eth{number}": interface(number) for number in range(6)}
    keys = {
        kind: {
            "key": base64.b64encode(chance.randbytes(size)).decode(),
            "fingerprints": {
                "sha1": chance.randbytes(20).hex(),
                "sha256": chance.randbytes(32).hex(),
            },
        }
        for kind, size in (("rsa", 407), ("dsa", 434), ("ecdsa", 104), ("ed25519", 51))
    }
    mounts = {
        f"/srv/volume{number}": usage()
        | {"device": f"/dev/sda{number}", "filesystem": "ext4", "options": ["rw", "relatime"]}
        for number in range(16)
    }
    names = {"fqdn": "model.example.com", "hostname": "model", "domain": "example.com"}
    return {
        **names,
        **{f"{key}_{name}": v for name, each in interfaces.items() for key, v in each.items()},
        **{f"ssh{kind}key": each["key"] for kind, each in keys.items()},
        "kernelrelease": kernel,
        "memory": {"system": usage(), "swap": usage()},
        "mountpoints": mounts,
        "networking": {**names, **interfaces["eth0"], "interfaces": interfaces},
        "os": {"family": family, "name": family, "architecture": "x86_64"},
        "serialnumber": chance.randbytes(16).hex(),
        "ssh": keys,
        "system_uptime": {"seconds": 1},
    }
