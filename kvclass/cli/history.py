"""`kvclass history` and `kvclass revert`"""

import sys
from collections.abc import Iterator
from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.listing import csv_option
from kvclass.cli.options import connect, gateway_options, wants_json
from kvclass.cli.writing import hint, write, write_options
from kvclass.client import Client, WriteResult
from kvclass.errors import ChangedSince, some
from kvclass.model.declarations import each_in
from kvclass.model.nodes import NAME_LISTS, Document

_PAGE = 100
_LISTED = 20
_MOST_LINES = 20
_COLUMNS = ("revision", "time", "actor", "comment", "change_id")
_SUBJECTS = {"node_id": "", "class_id": "class ", "attribute_id": "attribute "}


@click.command()
@click.argument("revision", metavar="[REV]", type=click.IntRange(1), required=False)
@click.option("--node", metavar="NAME", help="Changes to this node, and to its ancestors.")
@click.option("--class", "class_name", metavar="CLASS", help="Changes to this class and its hosts.")
@click.option("--actor", metavar="NAME", help="Changes made by this actor.")
@click.option("--change-id", metavar="ID", help="The writes that were marked with this.")
@click.option("--since", metavar="WHEN", help="Only after this revision or time.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help=f"The most revisions to list. Default: all with --since, else {_LISTED}.",
)
@csv_option
@gateway_options
def history(revision: int | None, limit: int | None, **filters: str | None) -> None:
    """List changes, newest first, or show the whole of revision REV."""
    if revision is None:
        most = limit or (_LISTED if filters["since"] is None else sys.maxsize)
        is_cut = not (wants_json() or output.wants_csv() or filters["class_name"])
        found = _newest(connect(), most + 1, {**filters, "items": _MOST_LINES if is_cut else None})
        if len(found) > most:
            found.pop()
            notice = f"these are the newest {most:,}; --limit lists more"
            click.get_current_context().call_on_close(lambda: output.note(notice))
    elif limit or any(given is not None for given in filters.values()):
        raise click.UsageError("REV shows one whole revision, and cannot go with a filter")
    else:
        found = [connect().revision(revision)]
    if wants_json():
        output.show_json(found[0] if revision else found)
        return
    if output.wants_csv():
        rows = (
            [*(entry[column] for column in _COLUMNS), line]
            for entry in found
            for line in [line for item in entry["change"] for line in described(item)] or [""]
        )
        output.show_table([*_COLUMNS, "change"], rows)
        return
    if not found and output.on_terminal():
        output.say("no changes")
    for entry in found:
        number = entry["revision"]
        change = entry["change_id"] and f"(change {entry['change_id']})"
        heading = (f"revision {number}", entry["time"], entry["actor"], entry["comment"], change)
        output.say("  ".join(filter(None, (*heading, *_marks(entry)))))
        lines = [line for item in entry["change"] for line in described(item)]
        for way in ("left", "joined"):
            if entry.get(way):
                lines.insert(0, f"{way}: {some(entry[way], _MOST_LINES)}")
        shown = lines if revision else lines[:_MOST_LINES]
        for line in shown:
            output.say(f"  {line}")
        if "more" in entry:
            changed = len(entry["change"]) + entry["more"]
            output.say(f"  ... {changed:,} changes in all; `kvclass history {number}` shows all")
        elif more := len(lines) - len(shown):
            output.say(f"  ... and {more:,} more; `kvclass history {number}` shows all")


def _marks(entry: Document) -> Iterator[str]:
    yield from (f"({mark})" for mark in ("unchecked", "override") if entry.get(mark))
    if "approved_by" in entry:
        yield f"(approved by {entry['approved_by']})"


def _newest(client: Client, limit: int, filters: dict[str, Any]) -> list[Document]:
    found: list[Document] = []
    while len(found) < limit:
        before = found[-1]["revision"] if found else None
        page = client.history(**filters, limit=min(limit - len(found), _PAGE), before=before)
        if not page:
            break
        found += page
    return found


def described(item: Document) -> Iterator[str]:
    before, after = item.get("before"), item.get("after")
    if item.get("reload"):
        yield "store: repaired"
        return
    if item.get("renamed"):
        yield f"{before}: renamed to {after}"
        return
    if "staged_id" in item:
        yield from (f"staged change {item['staged_id']}: {it}" for it in _staged(before, after))
        return
    subject = next((sort + item[key] for key, sort in _SUBJECTS.items() if key in item), "store")
    if before is None or after is None:
        come, gone = ("reinstated", "retired") if "retired" in item else ("created", "deleted")
        yield f"{subject}: {come if before is None else gone}"
    old, new = dict(_declarations(before or {})), dict(_declarations(after or {}))
    for label in old | new:
        if label not in new:
            yield f"{subject}: - {label}{old[label] and ' = '}{old[label]}"
        elif label not in old:
            yield f"{subject}: + {label}{new[label] and ' = '}{new[label]}"
        elif old[label] != new[label]:
            yield f"{subject}: {label}: {old[label]} -> {new[label]}"


def _staged(before: Document | None, after: Document | None) -> Iterator[str]:
    if after is None:
        yield "ended"
        return
    for edit in after["edit"]:
        yield from described({**edit, "node_id": some(edit["node"])})
    if after["reached"]:
        yield f"reached {some(after['reached'])}"
    if before and before["reached"]:
        yield f"left {some(before['reached'])}"


def _declarations(document: Document) -> Iterator[tuple[str, str]]:
    """Each thing that a document says, with its value as text, if it has one."""
    said = {key: given for key, given in document.items() if given not in (None, [])}
    for key, name, value in each_in(said):
        if key in NAME_LISTS:
            yield f"{key} {name}", ""
        elif key == "class_parameter":
            for parameter, given in value.items():
                yield f"parameter {name}::{parameter}", output.value_text(given)
        elif name:
            yield f"{key} {name}", output.value_text(value)
        elif key not in _SUBJECTS:
            yield key, output.value_text(value)


@click.command()
@click.argument("revision", metavar="REV", type=click.IntRange(1))
@click.option("--force", is_flag=True, help="Also overwrite what later revisions changed.")
@write_options
def revert(revision: int, force: bool) -> None:
    """Undo a revision, or the whole import that it is part of."""

    def describe(result: WriteResult) -> str:
        if not result["changed"]:
            return f"revision {revision}: nothing to undo"
        return "reverted " + ", ".join(map(str, result["reverted"]))

    with hint(ChangedSince, "--force"):
        write(lambda options: connect().revert(revision, **options), describe, force=force)
