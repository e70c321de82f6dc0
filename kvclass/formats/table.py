"""What the readers of CSV and xlsx share. Every cell is text, without surrounding blanks."""

import re
from collections.abc import Container
from typing import Any, NamedTuple

from kvclass.errors import Invalid, some

# Stands for an xlsx formula that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"

_FAILED_FORMULA = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)")
# What a spreadsheet makes of accents and quotes when it opens UTF-8 as Windows-1252.
_GARBLED = re.compile(r"[\xc2\xc3][\xa0-\xbf]|\xe2\u20ac")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"


class Choices(NamedTuple):
    """What only the user can say about a file."""

    sheet: str | None = None
    host_column: str | None = None  # Its heading.
    hidden_rows: str | None = None  # One of HIDDEN_ROWS.


NO_CHOICES = Choices()
HIDDEN_ROWS = ("skip", "include")


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    name: str  # For messages: `hosts.csv`, or `hosts.xlsx[Servers]`.
    rows: list[Row]  # Without the empty ones.
    warnings: list[str]
    delimiter: str = ""  # A workbook has none.
    hidden: Container[int] = ()  # The lines that a workbook hides or filters out.

    def where(self, row: Row) -> str:
        return f"{self.name}:{row.line}"


class BadTable(Invalid):
    """Each mistake is `FILE:LINE: cause`.

    If one of the Choices would settle it, `choose` names that, and `choices` has its values.
    """

    def __init__(self, *mistakes: str, **extra: Any) -> None:
        super().__init__(some(mistakes, separator="; "), mistake=list(mistakes), **extra)
        self.mistakes = list(mistakes)


def trimmed(cell: str) -> str:
    return cell.strip().strip(_INVISIBLE).strip()


def check_result(cell: str) -> None:
    """A failed formula, or text that a spreadsheet garbled, must not become a name or a value."""
    if cell == UNCALCULATED:
        raise Invalid("a formula has no saved result; open the file in a spreadsheet and save it")
    if _FAILED_FORMULA.fullmatch(cell):
        raise Invalid(f"a formula failed with {cell}")
    if _GARBLED.search(cell):
        raise Invalid(f"{cell!r:.60} is garbled; correct it, and save the file as UTF-8")
