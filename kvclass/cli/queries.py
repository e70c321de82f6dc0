"""What the commands that take a query share."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from kvclass.cli import output
from kvclass.errors import KvclassError

at_option = click.option(
    "--at", metavar="WHEN", help="As it was at a revision, a time, or an age like 7d."
)


class QueryCommand(click.Command):
    """Takes `-class:web` for a term of the query, and not for a run of short options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        takes_value = {
            name: not option.is_flag
            for option in self.get_params(ctx)
            if isinstance(option, click.Option)
            for name in option.opts
        }
        options: list[str] = []
        words: list[str] = []
        remaining = iter(args)
        for word in remaining:
            if word == "--":
                words += remaining
            elif takes_value.get(word):
                if (value := next(remaining, None)) is None:
                    return super().parse_args(ctx, [word])
                options += [word, value]
            elif word in takes_value or word.startswith("--"):
                options.append(word)
            else:
                words.append(word)
        return super().parse_args(ctx, [*options, "--", *words])


def field_list(ctx: click.Context, parameter: click.Parameter, given: Sequence[str]) -> list[str]:
    """The callback of an option that may be repeated, or hold commas."""
    fields = [field.strip() for item in given for field in item.split(",")]
    if not all(fields):
        raise click.BadParameter("a field's name is empty")
    return fields


@contextlib.contextmanager
def pointing_into(query: str) -> Iterator[None]:
    """Shows where the gateway found the query bad."""
    try:
        yield
    except KvclassError as error:
        if "position" not in error.extra:
            raise
        from rich.cells import cell_len  # Slow to import.

        indent = cell_len(output.printable(query[: error.extra["position"]]))
        output.note("error: " + error.detail.partition("\n")[0])
        output.note(f"  {query}")
        output.note(f"  {' ' * indent}^")
        raise click.exceptions.Exit(1) from None


def show_rows(columns: Sequence[str], rows: Sequence[Mapping[str, Any]], empty: str) -> None:
    cells = [[row.get(column) for column in columns] for row in rows]
    shown = cells if output.wants_csv() else [list(map(_cell, row)) for row in cells]
    output.show_table(columns, shown, empty)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else output.value_text(value)
