# kvclass: dry-run
"""Supervisor gives a meaning to line breaks, spaces, '%', ';', ':' and more in its files."""

import re


def handle(entry):
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", entry["host"]):
        raise ValueError(f"{entry['host']!r} cannot be part of a program's name")
    if entry["event"] != "leave":
        seconds = entry["after"]["attribute"].get("probe_seconds", 60)
        if type(seconds) is not int or seconds < 1:
            raise ValueError(f"probe_seconds must be a whole number above 0, not {seconds!r}")
