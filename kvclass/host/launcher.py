"""The start of kvclass.pyz: picks a program by the file's name, else by the first argument."""

import os
import sys
from importlib import import_module

PROGRAMS = {
    "agent": "agent.main",
    "enc": "enc",
    "cfengine": "cfengine",
    "mirror": "mirror",
    "inventory": "inventory",
    "salt": "salt",
    "terraform": "terraform",
}


def main() -> int:
    linked = {f"kvclass-{name}": name for name in PROGRAMS}
    name = linked.get(os.path.basename(sys.argv[0])) or (sys.argv.pop(1) if sys.argv[1:] else "")
    if name not in PROGRAMS:
        asked = name in ("-h", "--help")
        usage = f"Usage: kvclass.pyz {'|'.join(PROGRAMS)} [OPTIONS]"
        print(usage, file=sys.stdout if asked else sys.stderr)
        return 0 if asked else 2
    status: int = import_module(f"kvclass.host.{PROGRAMS[name]}").main()
    return status
