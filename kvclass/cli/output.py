"""All that commands print. Stored text is shown, and never obeyed as markup or as an escape."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import click

from kvclass.cli.options import shared, wants_json

Item = TypeVar("Item")

# Controls, line separators, marks that reorder text, and bytes that were not UTF-8.
_UNSAFE_IN_JSON = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE = rf"[\x00-\x1f{_UNSAFE_IN_JSON}]"

# rich needs seconds to lay out a table of a whole fleet.
_LONGEST_DRAWN_TABLE = 500


def on_terminal() -> bool:
    return sys.stdout.isatty()


def printable(text: str) -> str:
    if text.isprintable():  # Spares a short command the compiling of the pattern.
        return text
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def printable_data(text: str) -> str:
    """The same JSON, or YAML of ours, spelled so that a terminal only shows it."""
    if text.isascii() and "\x7f" not in text:
        return text
    return re.sub(f"[{_UNSAFE_IN_JSON}]", lambda found: f"\\u{ord(found[0]):04x}", text)


def value_text(value: Any) -> str:
    """As JSON, so that the text "22" and the number 22 look different."""
    return printable_data(json.dumps(value, ensure_ascii=False))


def say(line: str) -> None:
    click.echo(printable(line))


def note(line: str) -> None:
    click.echo(printable(line), err=True)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def limited(items: Iterable[Item]) -> list[Item]:
    """As many as --limit allows."""
    found, limit = list(items), shared("limit")
    if limit is not None and len(found) > limit:
        note(f"these are the first {limit:,} of {len(found):,}; --limit lists more")
    return found[:limit]


def wants_csv() -> bool:
    if shared("csv") and wants_json():
        raise click.UsageError("give either --csv or --json")
    return bool(shared("csv"))


def show_json(value: Any) -> None:
    wants_csv()
    if isinstance(value, list):
        value = limited(value)
    click.echo(printable_data(json.dumps(value, ensure_ascii=False, indent=2)).encode())


def show_result(result: Any, line: str) -> None:
    """`line` is for people, and `result` for --json."""
    if wants_json():
        show_json(result)
    else:
        say(line)


def show_listing(
    found: Any, headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = ""
) -> None:
    """The table is for people, and `found` for --json."""
    if wants_json():
        show_json(found)
    else:
        show_table(headings, rows, empty)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """A table on a terminal; in a pipe, one line a row, with tabs and no headings."""
    rows = limited(rows)
    if wants_csv():
        _show_csv([headings, *rows])
        return
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    if not on_terminal():
        click.echo("".join("\t".join(row) + "\n" for row in cells), nl=False)
    elif not cells:
        say(empty)
    elif len(cells) > _LONGEST_DRAWN_TABLE:
        _print_aligned([headings, *cells])
    else:
        _draw(headings, cells)


def _show_csv(rows: Sequence[Sequence[Any]]) -> None:
    from kvclass.formats import csv_text  # Most commands need not wait for it.

    if on_terminal():
        for row in rows:
            say(csv_text.dump([row]).removesuffix("\r\n"))
    else:
        click.echo(csv_text.dump(rows).encode(), nl=False)


def _print_aligned(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    click.echo("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))


def _draw(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    # Slow to import, and a pipe has no need of it.
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(Text(heading), overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Console().print(table)
