"""CSV (RFC 4180) that a spreadsheet shows and never runs."""

import csv
import io
import json
import re
from collections.abc import Iterable

from kvclass.model.values import Json

# A spreadsheet may skip blanks, and some take the full-width signs too.
_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"[\t\r\n]|[\s\x00-\x1f\ufeff]*{_SIGN}")
# Where the list separator is not a comma, a spreadsheet starts a new cell inside ours.
_INNER_FORMULA = re.compile(rf'([;\t\r\n])(?=[ "]*{_SIGN})')
_INNER_GUARD = re.compile(rf"""([;\t\r\n])'(?=[ "]*{_SIGN})""")


def dump(rows: Iterable[Iterable[Json]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue()


def cell(value: Json) -> str:
    if value is None:
        return ""
    if isinstance(value, int | float):
        return json.dumps(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    mark = "'" if _FORMULA.match(text) else ""
    return mark + _INNER_FORMULA.sub(r"\1'", text)


def unguard(text: str) -> str:
    """Takes out the marks that `cell` puts in."""
    if "'" not in text:
        return text
    text = _INNER_GUARD.sub(r"\1", text)
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
