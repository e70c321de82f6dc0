"""What the lookup programs share: a whole answer on stdout or nothing, and reasons on stderr."""

from __future__ import annotations

import sys

from kvclass.host.failures import Failure, Usage

TYPE_CHECKING = False  # Importing it from `typing` is slow.
if TYPE_CHECKING:
    from collections.abc import Callable


def run(program: str, help_text: str, answer: Callable[[list[str], list[str]], bytes]) -> int:
    """`answer` takes the arguments, and a list to which it adds notes. Gives the exit status."""
    arguments = sys.argv[1:]
    if arguments in (["--help"], ["-h"]):
        sys.stdout.write(help_text)
        return 0
    notes: list[str] = []
    status = 0
    try:
        sys.stdout.buffer.write(answer(arguments, notes))
        sys.stdout.buffer.flush()
    except Failure as failure:
        hint = f"; see {program} --help" if isinstance(failure, Usage) else ""
        notes.append(f"{failure}{hint}")
        status = failure.exit_status
    for note in notes:
        # cf-agent reads stderr as protocol too, so no text may start a line of its own.
        line = "".join(character if character.isprintable() else " " for character in note)
        sys.stderr.write(f"{program}: {line}\n")
    return status
