"""Tells of temporary declarations where people meet them: who made each, why, and until when."""

from collections.abc import Iterable

from kvclass.inheritance import flat
from kvclass.model.nodes import Document
from kvclass.model.times import time_text
from kvclass.store.changes import ChangeStore

# By node, and then by declaration.
Notes = dict[str, dict[str, Document]]

_SECTIONS = {"cancel": "class", "unset": "attribute", "class_parameter": "parameter"}


async def notes_on(changes: ChangeStore, node_ids: Iterable[str]) -> Notes:
    temporary = await changes.temporary(node_ids)
    change_ids = {it.change_id for entries in temporary.values() for it in entries.values()}
    notes = {
        it.change_id: {
            "change_id": it.change_id,
            "actor": it.record.proposer.name,
            "comment": it.record.comment,
            "until": time_text(it.record.until),
        }
        for it in await changes.read(sorted(change_ids))
        if it.record.until
    }
    return {
        name: {key: notes[it.change_id] for key, it in entries.items() if it.change_id in notes}
        for name, entries in temporary.items()
    }


def listed(notes: Notes) -> list[Document]:
    """Also what a change has taken away for a while."""
    return [
        {"node_id": name, "declaration": flat.in_words(key), **note}
        for name, by_key in sorted(notes.items())
        for key, note in sorted(by_key.items())
        if key != "unclassified"
    ]


async def add_to_explanation(changes: ChangeStore, explanation: Document) -> None:
    notes = await notes_on(changes, (it["node_id"] for it in explanation["ancestry"]))
    if not notes:
        return
    explanation["temporary"] = listed(notes)
    for section in explanation.keys() & {"class", "attribute", "class_parameter", "environment"}:
        for item in [explanation[section]] if section == "environment" else explanation[section]:
            names = () if section == "environment" else (item["name"], item.get("parameter"))
            key = flat.key_of(_SECTIONS.get(section, section), *filter(None, names))
            for said in filter(None, (item["winner"], *item["overrode"], *item.get("merged", ()))):
                if note := notes.get(said["node_id"], {}).get(key):
                    said["temporary"] = note


async def with_notes(changes: ChangeStore, rows: list[Document]) -> list[Document]:
    """The rows of the report of exceptions, which names a parameter as CLASS::PARAMETER."""
    notes = await notes_on(changes, {row["host"] for row in rows})
    by_row = {}
    for host, by_key in notes.items():
        for key, note in by_key.items():
            section, *names = key.split("\t")
            by_row[host, section, "::".join(names) or section] = note
    noted = []
    for row in rows:
        kind: str = row["kind"]
        found = by_row.get((row["host"], _SECTIONS.get(kind, kind), row["name"]))
        noted.append(row | {"temporary": found} if found else row)
    return noted
