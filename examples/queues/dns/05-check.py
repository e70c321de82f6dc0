# kvclass: dry-run
"""nsupdate reads commands from its input, so only a DNS name and an address may go there."""

import ipaddress
import re

LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


def handle(entry):
    host = entry["host"]
    if not re.fullmatch(rf"{LABEL}(\.{LABEL})+", host):
        raise ValueError(f"{host!r} is not a full DNS name")
    if entry["event"] == "leave":
        return f"{host} is to have no address"
    address = entry["after"]["attribute"].get("address")
    # ip_address also takes a number, and any text after a '%'.
    if not isinstance(address, str) or "%" in address:
        raise ValueError(f"the attribute address must be an IP address, not {address!r}")
    return f"{host} is to have the address {ipaddress.ip_address(address)}"
