"""Reads CSV and TSV as spreadsheets and people write them."""

import csv
import io
import itertools
import logging
import re
from collections.abc import Iterator

from kvclass.formats import headings, source
from kvclass.formats.source import Mistake
from kvclass.formats.table import BadTable, Row, Table, trimmed

_DELIMITERS = ",;\t|"
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\w\n])"?[,;\t ]*(?=\n)', re.I)
_SAMPLE_LENGTH = 256 * 1024
_WESTERN = "windows-1252"  # What Excel saves as plain "CSV".
_OTHER_ALPHABET = re.compile("[À-ÿ]{4}")  # How Cyrillic, Greek and Hebrew words look when read so.

logging.getLogger("bs4").addHandler(logging.NullHandler())  # It would print its own doubts.


def read_csv(data: bytes, name: str, host_column: str | None = None) -> Table:
    text, warnings = text_of(data, name)
    text = re.sub(r"\r\r?\n|\r", "\n", text)
    if declared := _DECLARED_DELIMITER.match(text):
        delimiter, text = declared[1], text[declared.end() :]
    else:
        delimiter = _likeliest_delimiter(text[:_SAMPLE_LENGTH], host_column)
    mistakes: list[str] = []
    rows = list(_rows(text, delimiter, mistakes))
    if mistakes:
        raise BadTable(*(f"{name}:{mistake}" for mistake in mistakes))
    return Table(name, rows, warnings, delimiter)


def text_of(data: bytes, name: str) -> tuple[str, list[str]]:
    """The text of a sheet or a list, and warnings."""
    from bs4.dammit import UnicodeDammit  # Slow to import, and most gateways never read a sheet.

    read = UnicodeDammit(data, user_encodings=["utf-8", _WESTERN])
    text, encoding = read.unicode_markup or "", read.original_encoding or ""
    is_western = encoding == _WESTERN and not _OTHER_ALPHABET.search(text)
    if text and (read.contains_replacement_characters or not (is_western or "utf" in encoding)):
        raise BadTable(f"{name}:1: this is neither Unicode nor Windows-1252; save it as UTF-8")
    try:
        text = source.as_lines(text)
    except Mistake as mistake:
        raise BadTable(f"{name}:{mistake.line}: {mistake.cause}") from None
    if not is_western:
        return text, []
    number, line = next(it for it in enumerate(text.split("\n"), 1) if not it[1].isascii())
    shown = source.shorten(line.strip())
    return text, [f"{name}:{number}: this is not UTF-8; it was read as Windows-1252: {shown!r}"]


def _likeliest_delimiter(sample: str, host_column: str | None) -> str:
    """The one that gives the widest header. Cells hold commas and semicolons, headings seldom."""

    def fit(delimiter: str) -> tuple[int, int]:
        rows = list(itertools.islice(_rows(sample, delimiter, []), headings.SEARCHED_ROWS))
        header = headings.find_header(rows, host_column)
        return 0 if header is None else headings.width(rows[header]), sample.count(delimiter)

    return max(_DELIMITERS, key=fit)


def _rows(text: str, delimiter: str, mistakes: list[str]) -> Iterator[Row]:
    # Strict, so that a stray quote cannot swallow the rows after it.
    lines = io.StringIO(_without_blanks_around_quotes(text, delimiter))
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    while True:
        line = reader.line_num + 1
        try:
            cells = list(map(trimmed, next(reader)))
        except StopIteration:
            return
        except csv.Error as error:
            mistakes.append(f"{line}: {_explained(error)}")
        else:
            if any(cells):
                yield Row(line, cells)


def _without_blanks_around_quotes(text: str, delimiter: str) -> str:
    if '"' not in text:
        return text
    edge = re.escape(delimiter) + r"\n"
    blanks = rf"[^\S{edge}]*+"
    return re.sub(rf'(?<![^{edge}]){blanks}("(?:[^"]++|"")*+"){blanks}', r"\1", text)


def _explained(error: csv.Error) -> str:
    if "field limit" in str(error):
        return f"a cell is over the limit of {csv.field_size_limit():,} characters"
    return 'a quoted cell is not closed where it ends; write a quote inside one as ""'
