"""What the readers of CSV and xlsx share. Every cell is text, without surrounding blanks."""

import re
from typing import NamedTuple

from kvclass.errors import Invalid, some

# Stands for an xlsx formula that was saved without its result.
UNCALCULATED = "#UNCALCULATED!"

_FAILED_FORMULA = re.compile(r"#(?:N/A|NAME\?|(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!)")
_INVISIBLE = "\ufeff\u200b\u200e\u200f\u2060"


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Table(NamedTuple):
    name: str  # For messages: `hosts.csv`, or `hosts.xlsx[Servers]`.
    rows: list[Row]  # Without the empty ones.
    warnings: list[str]

    def where(self, row: Row) -> str:
        return f"{self.name}:{row.line}"


class BadTable(Invalid):
    """Each mistake is `FILE:LINE: cause`."""

    def __init__(self, *mistakes: str) -> None:
        super().__init__(some(mistakes, separator="; "), mistake=list(mistakes))
        self.mistakes = list(mistakes)


def trimmed(cell: str) -> str:
    return cell.strip().strip(_INVISIBLE).strip()


def check_result(cell: str) -> None:
    """What a spreadsheet shows for a failed formula must not become a name or a value."""
    if cell == UNCALCULATED:
        raise Invalid("a formula has no saved result; open the file in a spreadsheet and save it")
    if _FAILED_FORMULA.fullmatch(cell):
        raise Invalid(f"a formula failed with {cell}")
