"""Reads a worksheet as the text that its cells stand for, within bounds on size."""

import contextlib
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

import openpyxl
from defusedxml.ElementTree import iterparse
from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries

from kvclass.errors import did_you_mean, some
from kvclass.formats import headings, source
from kvclass.formats.table import UNCALCULATED, BadTable, Choices, Row, Table, trimmed
from kvclass.model import limits

_FIXED_DIGITS = re.compile(r"(0+)(?:\.(0+))?")
_ESCAPED_BREAK = re.compile(r"_x000D_\n?")


def read_xlsx(data: bytes, name: str, choices: Choices, max_bytes: int) -> Table:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # Of what it could not write back.
            parts = _unpacked(data, name, max_bytes)
            book = openpyxl.load_workbook(parts, read_only=True, data_only=True, keep_links=False)
            with contextlib.closing(book):
                return _Workbook(book, name).table(choices.sheet, choices.host_column)
    except BadTable:
        raise
    except Exception as error:  # openpyxl has no error type of its own for a damaged file.
        cause = source.shorten(str(error).partition("\n")[0])
        raise BadTable(f"{name}: cannot be read as an xlsx workbook: {cause}") from None


def _unpacked(data: bytes, name: str, max_bytes: int) -> io.BytesIO:
    """The XML parts, uncompressed: a zip file can lie about its sizes, and openpyxl trusts it."""
    copy, room = io.BytesIO(), max_bytes
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(copy, "w") as plain:
        for part in {part.filename: part for part in packed.infolist()}.values():
            if not part.filename.endswith((".xml", ".rels")):
                continue
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("unknown compression")
            room -= part.file_size
            if room < 0:
                raise BadTable(f"{name}: unpacks to over the limit of {source.size(max_bytes)}")
            with packed.open(part) as stream:
                plain.writestr(part.filename, stream.read(part.file_size))
    return copy


class _Workbook:
    def __init__(self, book: openpyxl.Workbook, name: str) -> None:
        self._sheets: dict[str, Any] = {sheet.title: sheet for sheet in book.worksheets}
        self._name = name
        self._cells_left = limits.SHEET_CELLS
        self._text_left = limits.SHEET_BYTES

    def table(self, wanted: str | None, host_column: str | None) -> Table:
        if wanted is not None:
            return self._read(self._title(wanted))
        visible = [title for title, sheet in self._sheets.items() if sheet.sheet_state == "visible"]
        filled = {title: table for title in visible if (table := self._read(title)).rows}
        if not filled:
            return Table(self._name, [], [])
        headed = [
            it for it in filled if headings.find_header(filled[it].rows, host_column) is not None
        ]
        title, *rivals = headed or filled
        if rivals:
            titles = some([repr(it) for it in (title, *rivals)])
            raise BadTable(
                f"{self._name}: choose one of the sheets {titles} with --sheet",
                choose="sheet",
                choices=[title, *rivals],
            )
        if others := [repr(it) for it in self._sheets if it != title and it in filled]:
            filled[title].warnings.append(f"{self._name}: not read: the sheet {some(others)}")
        return filled[title]

    def _title(self, wanted: str) -> str:
        for title in self._sheets:
            if title.strip().lower() == wanted.strip().lower():
                return title
        choices = did_you_mean(wanted, self._sheets) or f"; it has {some(list(self._sheets))}"
        raise BadTable(f"{self._name}: there is no sheet {wanted!r}{choices}")

    def _read(self, title: str) -> Table:
        hidden: set[int] = set()
        sheet, table = self._sheets[title], Table(f"{self._name}[{title}]", [], [], hidden=hidden)
        sheet.reset_dimensions()  # Some programs state too small a size.
        grid: dict[int, list[str]] = {}
        for line, cells in enumerate(sheet.iter_rows(), 1):
            self._spend(len(cells) + 1)
            texts = [_text(cell.value, cell.number_format) for cell in cells]
            self._spend(0, sum(map(len, texts)))
            if any(texts):
                grid[line] = texts
        last = 0
        for tag, element in _elements(sheet):
            if tag == "mergeCell":
                left, top, right, bottom = map(_given, range_boundaries(element.get("ref")))
                if text := Row(top, grid.get(top, [])).cell(left - 1):
                    self._fill(grid, text, range(top, bottom + 1), left, right)
            elif tag == "c" and _is_uncalculated(element):
                line, column = coordinate_to_tuple(element.get("r"))
                self._fill(grid, UNCALCULATED, range(line, line + 1), column, column)
            elif tag == "row":
                last = int(float(element.get("r", last + 1)))
                if element.get("hidden") in ("1", "true") or element.get("ht") == "0":
                    hidden.add(last)
        columns = max(map(len, grid.values()), default=0)
        for line, texts in sorted(grid.items()):
            self._spend(columns - len(texts))
            table.rows.append(Row(line, texts + [""] * (columns - len(texts))))
        return table

    def _fill(
        self, grid: dict[int, list[str]], text: str, lines: range, left: int, right: int
    ) -> None:
        self._spend(len(lines) * right, len(lines) * (right - left + 1) * len(text))
        for line in lines:
            cells = grid.setdefault(line, [])
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [text] * (right - left + 1)

    def _spend(self, cells: int, characters: int = 0) -> None:
        """A few bytes can name a far cell, merge a whole sheet, or repeat a long shared text."""
        self._cells_left -= cells
        self._text_left -= max(characters, 0)
        if self._cells_left < 0:
            raise BadTable(f"{self._name}: over the limit of {limits.SHEET_CELLS:,} cells")
        if self._text_left < 0:
            raise BadTable(f"{self._name}: over the limit of {source.size(limits.SHEET_BYTES)}")


def _given(bound: int | None) -> int:
    if not bound:
        raise ValueError("a merged range has no end")
    return bound


def _elements(sheet: Any) -> Iterator[tuple[str, Any]]:
    """openpyxl's streaming mode leaves out merged cells, and its full mode has no bounds."""
    with sheet._get_source() as stream:
        for _, element in iterparse(stream):
            tag = element.tag.rpartition("}")[2]
            yield tag, element
            if tag == "row":
                element.clear()


def _is_uncalculated(cell: Any) -> bool:
    children = {child.tag.rpartition("}")[2]: child.text for child in cell}
    is_empty_text = "v" in children and cell.get("t") == "str"
    return "f" in children and not children.get("v") and not is_empty_text


def _text(value: object, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return _number(value, number_format or "")
    if isinstance(value, datetime.datetime):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return trimmed(_ESCAPED_BREAK.sub("\n", str(value)))


def _number(value: float, number_format: str) -> str:
    """With the zeros that its format shows, as in 0750 and 2.10, but never rounded by it."""
    if isinstance(value, float):
        value = float(f"{value:.15g}")  # A spreadsheet keeps 15 digits; the rest is noise.
        value = int(value) if value.is_integer() and abs(value) < 1e15 else value
    if (fixed := _FIXED_DIGITS.fullmatch(number_format)) and len(number_format) <= 30:
        shown = f"{value:0{len(number_format)}.{len(fixed[2] or '')}f}"
        if float(shown) == value:
            return shown
    return repr(value)
