"""`kvclass diff`"""

from typing import Any

import click

from kvclass.cli import output
from kvclass.cli.import_input import ImportInput, input_options
from kvclass.cli.options import connect, gateway_options, wants_json
from kvclass.importers.comparing import compare
from kvclass.model.nodes import Document

_SUBJECTS = {"node_id": "", "class_id": "class ", "attribute_id": "attribute "}
_WITHOUT_VALUE = ("class", "cancel", "parent", "unset")


@click.command()
@input_options
@gateway_options
def diff(**given: Any) -> None:
    """Show what an import would change, and what others changed since the last.

    It takes the options of `import`, and writes nothing. The exit status is 1 if it finds any.
    """
    files = ImportInput(connect(), is_sure=True, **given)
    merged = files.merged()
    found = compare(merged, files.drift)
    output.warn(merged.warnings)
    if wants_json():
        output.show_json(found)
    else:
        _show(found)
    if found["change"] or found["drift"]:
        click.get_current_context().exit(1)


def _show(found: Document) -> None:
    if found["change"]:
        output.say("An import would change:")
    for it in found["change"]:
        output.say(f"  {_line(it)}")
    if found["drift"]:
        output.say("Others changed since the last import:")
    for it in found["drift"]:
        why = f": {it['comment']}" if it["comment"] else ""
        who = f"{it['actor'] or 'someone'}, {it['time']}, revision {it['revision']}{why}"
        verdict = "; an import would overwrite it" if it["overwritten"] else ""
        output.say(f"  {_line(it)}  ({who}){verdict}")
    if not (found["change"] or found["drift"]):
        output.note("no differences")


def _line(it: Document) -> str:
    subject = next(sort + it[key] for key, sort in _SUBJECTS.items() if key in it)
    key, text = it["key"], output.value_text
    if key == "node":
        return f"{subject}: {'created' if 'after' in it else 'deleted'}"
    if "before" in it and "after" in it:
        return f"{subject}: {key}: {text(it['before'])} -> {text(it['after'])}"
    sign, side = ("+", "after") if "after" in it else ("-", "before")
    value = "" if key.split()[0] in _WITHOUT_VALUE else f" = {text(it[side])}"
    return f"{subject}: {sign} {key}{value}"
