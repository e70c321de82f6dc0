"""Java's regexes, for RE2. What the two would read differently is refused."""

import functools
import re

from kvclass.pe.errors import Refusal, schema_violation
from kvclass.query.matchers import Regex

_PIECE = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\(\?<?[=!]|\[\^?\]?|&&|.", re.DOTALL)


@functools.lru_cache(maxsize=1024)
def to_re2(pattern: str) -> str:
    """Ready to stand between two slashes."""
    pieces, in_class = [], False
    for piece in _PIECE.findall(pattern):
        if piece.startswith("\\Q"):
            piece = re.escape(piece[2:].removesuffix("\\E")).replace("/", r"\/")
        elif piece == "/":
            piece = r"\/"
        elif re.fullmatch(r"\\[1-9k]", piece):
            raise _refusal(pattern, "back-references are not supported")
        elif in_class and piece.startswith(("[", "&&")):
            raise _refusal(pattern, "a class inside a class, or &&, is not supported")
        elif not in_class and piece.startswith("(?"):
            raise _refusal(pattern, "look-around is not supported")
        elif piece.startswith(("[", "]")):
            in_class = piece != "]"
        pieces.append(piece)
    try:
        return Regex.of("".join(pieces), ignore_case=False).pattern
    except ValueError as error:
        raise _refusal(pattern, str(error)) from None


def _refusal(pattern: str, reason: str) -> Refusal:
    return schema_violation(f"RE2 cannot take the regex {pattern!r:.80}: {reason}")
