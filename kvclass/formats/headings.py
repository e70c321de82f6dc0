"""Finds the header row of a table of hosts, and knows the usual words in it."""

import difflib
import re
from collections.abc import Collection, Sequence

from kvclass.formats.table import Row

SEARCHED_ROWS = 30

_SYNONYMS = {
    "node_id": "nodeid host hosts hostname hostnames name node nodes nodename fqdn certname server"
    " servers servername machine machinename computer computername",
    "parent": "parent parents parentid group groups hostgroup hostgroups",
    "class": "class classes puppetclass puppetclasses",
    "cancel": "cancel",
    "environment": "environment env",
    "description": "description",
    "kind": "kind",
}
_KEYS = {word: key for key, words in _SYNONYMS.items() for word in words.split()}
_DECORATION = re.compile(r"[\s_*-]|\(e?s\)|:$")
_LIKE_A_HOST = re.compile(r"(?=.*[0-9.])(?=.*[A-Za-z])[\w.-]+")


def key_of(heading: str) -> str | None:
    """The key of a node document that a heading stands for."""
    return _KEYS.get(_bare(heading))


def misspelled_key(heading: str) -> str | None:
    """The usual word that a heading is a slip away from."""
    bare = _bare(heading)
    if bare in _KEYS or len(bare) < 4:
        return None
    words = [it for it, key in _KEYS.items() if key != "node_id" and abs(len(it) - len(bare)) < 2]
    close = difflib.get_close_matches(bare, [it for it in words if len(it) > 4], 1, 0.8)
    return close[0] if close else None


def _bare(heading: str) -> str:
    return _DECORATION.sub("", heading.lower())


def width(row: Row) -> int:
    """A title that is merged across columns counts once."""
    return len(set(row.cells) - {""})


def find_header(rows: Sequence[Row], chosen: str | None = None) -> int | None:
    """The index of the row that names a host column. What stands above it is a title."""
    if chosen is not None:
        headed = [at for at, row in enumerate(rows[:SEARCHED_ROWS]) if _headed(row, chosen)]
        return next((at for at in headed if width(rows[at]) > 1), min(headed, default=None))
    found, most_known, is_bare_list = None, 0, False
    for index, row in enumerate(rows[:SEARCHED_ROWS]):
        # Once the hosts have begun, `server` is a host's name or a value, and not a heading.
        if found is not None and _has_host(row, _host_columns(rows[found])):
            break
        keys = set(map(key_of, row.cells)) - {None}
        if "node_id" not in keys or (is_bare_list and width(row) == 1):
            is_bare_list |= width(row) == 1 and _has_host(row, range(len(row.cells)))
        elif found is None or len(keys) > most_known or _is_title(rows[found], row):
            found, most_known = index, len(keys)
    return found


def _is_title(row: Row, below: Row) -> bool:
    """A title may itself be a word for hosts, such as `Servers`."""
    is_plural = any(cell.lower().endswith("s") for cell in row.cells)
    return width(row) == 1 and (width(below) > 1 or is_plural)


def _has_host(row: Row, columns: Sequence[int]) -> bool:
    return any(_LIKE_A_HOST.fullmatch(row.cell(column)) for column in columns)


def _host_columns(header: Row) -> list[int]:
    return [column for column, cell in enumerate(header.cells) if key_of(cell) == "node_id"]


def _headed(row: Row, heading: str) -> list[int]:
    exact = [column for column, cell in enumerate(row.cells) if cell == heading]
    return exact or [at for at, cell in enumerate(row.cells) if _bare(cell) == _bare(heading) != ""]


def host_columns(header: Row, chosen: str | None, attributes: Collection[str]) -> list[int]:
    """The columns that could name the host: just one, where the headings settle it."""
    if chosen is not None:
        return _headed(header, chosen)
    columns = _host_columns(header)
    for likeliest in (
        [column for column in columns if _bare(header.cells[column]) == "nodeid"],
        [column for column in columns if header.cells[column].lower() not in attributes],
    ):
        if len(likeliest) == 1:
            return likeliest
    return columns
