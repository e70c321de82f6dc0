"""Turns a manifest's text into statements."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import lark
from lark import Token, Tree

from kvclass.formats.source import Mistake, shorten
from kvclass.importers.puppet.lexer import Lexer

Syntax = Tree[Token] | Token


class _ReadyTokens(lark.lexer.Lexer):
    """Gives the symbols the names that lark made up for them."""

    def __init__(self, configuration: Any) -> None:
        self._names = {one.pattern.value: one.name for one in configuration.terminals}

    def lex(self, tokens: Iterable[Token]) -> Iterator[Token]:  # type: ignore[override]
        for token in tokens:
            name = self._names.get(token.type)
            yield token.update(type=name) if name else token


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(
        Path(__file__).with_name("grammar.lark").read_text(),
        parser="lalr",
        lexer=_ReadyTokens,
        start=["manifest", "expression"],
        propagate_positions=True,
    )


def parse(tokens: Iterable[Token], start: str) -> Syntax:
    try:
        return _parser().parse(tokens, start)
    except lark.UnexpectedToken as error:
        cause = f"syntax error at {shorten(str(error.token))!r}"
        if error.token.type == "$END":
            cause = "the text ends too early; is a closing bracket missing?"
        raise Mistake(cause, (error.token.line or 1, 1)) from None


def read_statements(text: str) -> tuple[list[Syntax], list[Mistake]]:
    """After a syntax error, reading starts again at the next node, to find the other errors."""
    try:
        tokens = list(Lexer(text).tokens())
    except Mistake as mistake:
        return [], [mistake]
    mistakes: list[Mistake] = []
    start = reached = 0

    def remaining() -> Iterator[Token]:
        nonlocal reached
        for reached in range(start, len(tokens)):
            yield tokens[reached]

    while True:
        try:
            statements = children(parse(remaining(), "manifest"))
            return [] if mistakes else statements, mistakes
        except Mistake as mistake:
            mistakes.append(mistake)
        later = range(max(reached, start + 1), len(tokens))
        if not (start := next((at for at in later if tokens[at].type == "NODE"), 0)):
            return [], mistakes


def kind_of(syntax: Syntax) -> str:
    return syntax.type if isinstance(syntax, Token) else str(syntax.data)


def line_of(syntax: Syntax) -> int:
    return (syntax.line if isinstance(syntax, Token) else syntax.meta.line) or 1


def children(syntax: Syntax) -> list[Syntax]:
    return [] if isinstance(syntax, Token) else syntax.children


def tokens_in(syntax: Syntax) -> Iterator[Token]:
    """In the order of the text, however deep."""
    pending = [syntax]
    while pending:
        if isinstance(one := pending.pop(), Token):
            yield one
        else:
            pending += reversed(one.children)
