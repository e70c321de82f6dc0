"""From a query's text to its tree."""

import functools
from typing import TYPE_CHECKING, Any

from kvclass.errors import Malformed
from kvclass.model import limits
from kvclass.query import mistakes
from kvclass.query.terms import TERM, BadTerm, read_term
from kvclass.query.tree import EVERYTHING, And, Not, Or, Query

if TYPE_CHECKING:
    from lark import Lark

_GRAMMAR = r"""
?start: either
?either: both (_OR both)*
?both: unit (_AND? unit)*
?unit: TERM -> term
     | _NOT unit -> negation
     | _OPEN either _CLOSE
_OR.2: /OR(?![^\s()])/
_AND.2: /AND(?![^\s()])/
_NOT.2: /NOT(?![^\s()])|-/
_OPEN: "("
_CLOSE: ")"
%ignore /\s+/
"""
_SHOWN_AROUND = 60


class _Builder:
    """Called as the parser reduces, so nothing recurses."""

    def either(self, parts: list[Query]) -> Query:
        return Or(tuple(parts))

    def both(self, parts: list[Query]) -> Query:
        return And(tuple(parts))

    def negation(self, parts: list[Query]) -> Query:
        return parts[0].part if isinstance(parts[0], Not) else Not(parts[0])

    def term(self, tokens: list[Any]) -> Query:
        try:
            return read_term(str(tokens[0]))
        except BadTerm as error:
            error.offset += tokens[0].start_pos
            raise


@functools.cache
def _parser() -> "Lark":
    from lark import Lark

    grammar = _GRAMMAR + "TERM: /" + TERM.replace("/", r"\/") + "/"
    return Lark(grammar, parser="lalr", lexer="basic", transformer=_Builder())


def parse(text: str) -> Query:
    """A query's text as a tree. Raises Malformed, with `position`."""
    check_length(text)
    return parse_stored(text)


def check_length(text: str, exempt_bytes: int = 0) -> None:
    encoded = text.encode(errors="replace")
    if len(encoded) - exempt_bytes > limits.QUERY_BYTES:
        place = len(encoded[: limits.QUERY_BYTES].decode(errors="ignore"))
        raise _refusal(text, f"it is over the limit of {limits.QUERY_BYTES} bytes", place)


def parse_stored(text: str) -> Query:
    """Of any length, since an upgrade may have respelled it beyond the limit."""
    from lark import UnexpectedToken

    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise _refusal(text, "it is not UTF-8", error.start) from None
    if not text.strip():
        return EVERYTHING
    opened: list[int] = []
    parsing = _parser().parse_interactive(text)
    try:
        for token in parsing.iter_parse():
            if token.type == "_OPEN":
                opened.append(token.start_pos or 0)
                if len(opened) > limits.QUERY_NESTING:
                    reason = f"brackets nest deeper than the limit of {limits.QUERY_NESTING}"
                    raise _refusal(text, reason, opened[-1])
            elif token.type == "_CLOSE" and opened:
                opened.pop()
            elif token.type == "TERM":
                _check_word(text, token.start_pos or 0, str(token))
        query: Query = parsing.feed_eof()  # type: ignore[no-untyped-call]
    except BadTerm as error:
        raise _refusal(text, error.reason, error.offset) from None
    except UnexpectedToken as error:
        if error.token.type != "$END":
            reason = f"{str(error.token)!r} cannot stand here"
            raise _refusal(text, reason, error.token.start_pos) from None
        if opened:
            raise _refusal(text, "this bracket is never closed", opened[-1]) from None
        raise _refusal(text, "a term is missing at the end", len(text)) from None
    return query


def _check_word(text: str, start: int, word: str) -> None:
    if mistakes.is_foreign_operator(word):
        try:
            mistakes.check_word(word, text[:start], text[start + len(word) :])
        except ValueError as error:
            raise BadTerm(str(error), start) from None


def _refusal(text: str, reason: str, position: int) -> Malformed:
    start = max(0, position - _SHOWN_AROUND)
    shown = "".join(c if c.isprintable() else " " for c in text[start : position + _SHOWN_AROUND])
    caret = " " * (position - start) + "^"
    return Malformed(f"bad query: {reason}\n{shown}\n{caret}", position=position)
