"""Ruby's regexes on RE2, which takes linear time. Where the two could differ, a text passes."""

import functools
import re
from typing import Any

import re2

_PIECE = re.compile(
    r"\\x[0-7][0-9a-fA-F]|\\0(?![0-7])|\\.|\[:\^?[a-z]+:\]|\[\^?\]?|&&|\(\?[a-z-]*[:)]|\(\?<?."
    r"|\{,\d+\}|\{\d+\}\?|.",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?([im]*)(?:-([imx]*))?([:)])")
_UNSHARED_ESCAPE = re.compile(r"\\[^\W_dDwWsSbBAzafnrtv0]")
_UNICODE_IN_RUBY = re.compile(r"\[:|\\[bB]")
_IGNORES_CASE = re.compile(r"\(\?m?i")


def may_match(pattern: str, text: str) -> bool:
    compiled, both = _compiled(pattern), pattern + text
    return bool(
        compiled is None
        or compiled.search(text)
        or (not text.isascii() and _UNICODE_IN_RUBY.search(pattern))
        or ("\v" in text and r"\s" in pattern.lower())  # A space only to Ruby.
        or (len(both.casefold()) != len(both) and _IGNORES_CASE.search(pattern))  # As ß and ss.
    )


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile("(?m)" + _translated(pattern), options)
    except (ValueError, re2.error):
        return None


def _translated(pattern: str) -> str:
    pieces: list[str] = []
    in_class = False
    for found in _PIECE.finditer(pattern):
        piece = found[0]
        if piece == r"\h":
            piece = "[:xdigit:]" if in_class else "[[:xdigit:]]"
        elif piece == r"\Z" and not in_class:
            piece = "$" if pattern[found.end() :].strip(")") else r"\n?\z"
        elif _UNSHARED_ESCAPE.fullmatch(piece):
            raise ValueError(piece)
        elif piece.startswith("[:") and in_class:
            pass
        elif in_class:
            if "[" in piece.removeprefix("\\[") or piece == "&&" or piece.startswith("(?"):
                raise ValueError(piece)
            in_class = piece != "]"
        elif piece.startswith("[:") or piece.endswith("}?"):
            raise ValueError(piece)
        elif piece.startswith("["):
            in_class = True
        elif piece.startswith("(?"):
            piece = _group(piece, is_first=not pieces)
        elif piece.startswith("{,"):
            piece = "{0" + piece[1:]
        pieces.append(piece)
    return "".join(pieces)


def _group(opening: str, *, is_first: bool) -> str:
    if re.fullmatch(r"\(\?<\w", opening):
        return opening
    flags = _FLAGS.fullmatch(opening)
    # In Ruby, flags in mid-pattern also group what follows them.
    if not flags or (flags[3] == ")" and not is_first):
        raise ValueError(opening)
    off = (flags[2] or "").replace("x", "")
    return f"(?{flags[1]}{'-' * bool(off)}{off}{flags[3]}".replace("m", "s")
