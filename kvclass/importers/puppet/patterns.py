"""Regex nodes as rules. What Ruby and RE2 would read differently is refused."""

import functools
import re
from collections.abc import Iterable

from kvclass.query.matchers import Regex

_PIECE = re.compile(
    r"\\x[0-9a-fA-F]{2}|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|&&|\(\?(?:<?[=!]|[a-zA-Z-]*[:)]|.)"
    r"|\{,\d+\}|\{\d+\}\?|.",
    re.DOTALL,
)
_SAME_GROUP = re.compile(r"\(\?(?:-?i)?:|\(\?<")
_MAY_TELL_CASE = re.compile(r"(?<!\\)[A-Z]|\\x|upper:|lower:|\[[^]]*(?:[^a-z0-9]-[^]]|\d-[^]\d])")
_KEEP_CASE = "(?-i)"


def to_re2(pattern: str) -> str:
    """For a `name:` term. Raises ValueError with the reason."""
    pieces: list[str] = []
    in_class = False
    for piece in _PIECE.findall(pattern):
        if piece == r"\h":
            piece = "[:xdigit:]" if in_class else "[[:xdigit:]]"
        elif piece == r"\Z":
            piece = r"\z"
        elif re.fullmatch(r"\\[^\W_dDwWsSbBAz]", piece):
            raise ValueError(f"{piece} is not supported")
        elif piece.startswith("[:"):
            if not in_class:
                raise ValueError(f"{piece} must stand inside brackets")
        elif in_class:
            if piece.startswith(("[", "&&")):
                raise ValueError("a class inside a class, or &&, is not supported")
            in_class = piece != "]"
        elif piece.startswith("["):
            in_class = True
        elif piece.startswith("(?"):
            is_leading_flag = not pieces and piece in ("(?i)", _KEEP_CASE)
            if not (is_leading_flag or _SAME_GROUP.fullmatch(piece)):
                what = "look-around" if piece[-1] in "=!" else f"{piece} in this place"
                raise ValueError(f"{what} is not supported")
        elif piece.startswith("{,"):
            piece = "{0" + piece[1:]
        elif piece.endswith("}?"):
            raise ValueError(f"{piece} is not supported")
        pieces.append(piece)
    translated = "".join(pieces)
    # A rule ignores case. Puppet does not, and matches the name in lower case.
    if _MAY_TELL_CASE.search(translated) and not translated.startswith(("(?i)", _KEEP_CASE)):
        translated = _KEEP_CASE + translated
    return Regex.of(translated, ignore_case=True).pattern


def matching(pattern: str, names: list[str]) -> list[str]:
    return list(map(str, Regex.of(pattern, ignore_case=True).pick(names)))


def rule_for(pattern: str, earlier: Iterable[str], names: list[str]) -> str:
    """Takes the hosts that fit, but for those of an earlier regex and those with their own node."""
    terms = [f"name:/{pattern}/"]
    terms += (f"-name:/{other}/" for other in earlier if _may_overlap(pattern, other))
    if taken := matching(pattern, names):
        terms.append("NOT name:" + ",".join(f'"{name}"' for name in sorted(taken)))
    return " ".join(terms)


def _may_overlap(one: str, other: str) -> bool:
    """A match has a limit on its size, so what surely cannot overlap is not excluded."""
    first, second = _fixed_start(one), _fixed_start(other)
    return first.startswith(second) or second.startswith(first)


@functools.lru_cache(maxsize=4096)
def _fixed_start(pattern: str) -> str:
    depth, in_class = 0, False
    for piece in _PIECE.findall(pattern):
        if in_class or piece.startswith("["):
            in_class = piece != "]"
        elif piece == "|" and not depth:
            return ""
        else:
            depth += piece.startswith("(") - piece.endswith(")") * (piece != r"\)")
    start = re.match(r"(?:\^|\\A)((?:(?:[a-z0-9_-]|\\[.-])(?![?*{]))*)", pattern)
    return start[1].replace("\\", "") if start else ""
