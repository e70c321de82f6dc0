"""CFEngine's module protocol and augments file. A value arrives intact, or is left out by name."""

import re
from collections.abc import Callable, Iterator, Mapping

from kvclass.errors import Invalid
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import Json
from kvclass.render.cfengine_names import (
    COMPLETION_CLASS,
    OMITTED_VARIABLE,
    canonify,
    class_name,
    variable_owners,
)
from kvclass.render.cfengine_values import (
    Unfit,
    augments_value,
    is_ordinary_text,
    is_plain,
    module_line,
)

DEFAULT_CONTEXT = "kvclass"

_HENC_CLASS = "henc_classification_completed"  # hENC always defines it, and policy tests it.
_CONTEXT = re.compile(r"[A-Za-z0-9_]{1,49}")
_AGENT_CONTEXTS = frozenset({"body", "const", "edit", "match", "mon", "sys", "this"})


def check_context(text: str) -> str:
    if not _CONTEXT.fullmatch(text):
        raise Invalid(f"the context {text!r:.80} must be 1 to 49 letters, digits or '_'")
    if text in _AGENT_CONTEXTS:
        raise Invalid(f"the context {text!r} holds CFEngine's own variables")
    return text


def module(entry: Entry, context: str = DEFAULT_CONTEXT) -> bytes:
    """Never a `-` line: a cancelled class is simply absent, and `-linux` aborts the agent."""
    lines = [f"^context={check_context(context)}", *_variables(entry["attribute"], module_line)]
    return ("\n".join(lines) + "\n+" + "\n+".join(_classes(entry, context)) + "\n").encode()


def augments(entry: Entry, context: str = DEFAULT_CONTEXT) -> Document:
    check_context(context)

    def member(variable: str, value: Json) -> tuple[str, Document]:
        return f"{context}.{variable}", {"value": augments_value(value)}

    return {
        "variables": dict(_variables(entry["attribute"], member)),
        "classes": {name: ["any::"] for name in _classes(entry, context)},
    }


def omissions(entry: Entry) -> Iterator[str]:
    first_spelling: dict[str, str] = {}
    for name in entry["class"]:
        canonical = class_name(name)
        if canonical is None:
            yield f"CFEngine will not get the class {name!r}: {canonify(name)!r} is reserved"
        elif (other := first_spelling.setdefault(canonical, name)) != name:
            yield f"CFEngine gets the classes {other!r} and {name!r} as one, {canonical!r}"

    owners = variable_owners(entry["attribute"])
    for name, value in entry["attribute"].items():
        variable = canonify(name)
        if variable not in owners:
            yield f"CFEngine will not get the attribute {name!r}: {variable!r} is reserved"
        elif owners[variable] != name:
            yield (
                f"CFEngine will not get the attribute {name!r}: "
                f"{owners[variable]!r} also becomes the variable {variable!r}"
            )
        elif not is_ordinary_text(value):
            yield from _value_omission(name, value)


def _value_omission(name: str, value: Json) -> Iterator[str]:
    in_module = in_augments = None
    try:
        module_line("", value)
    except Unfit as unfit:
        in_module = str(unfit)
    try:
        augments_value(value)
    except Unfit as unfit:
        in_augments = str(unfit)
    if in_module or in_augments:
        form = " from the module" if not in_augments else "" if in_module else " in augments"
        yield f"CFEngine will not get the attribute {name!r}{form}: {in_module or in_augments}"


def _classes(entry: Entry, context: str) -> list[str]:
    given = [*entry["class"], _HENC_CLASS] if context == "henc" else entry["class"]
    return [*dict.fromkeys(filter(None, map(class_name, given))), COMPLETION_CLASS]


def _variables(attributes: Mapping[str, Json], write: Callable[[str, Json], Json]) -> list[Json]:
    """What `write` makes of each variable, and then of the list of attributes left out."""
    owners = variable_owners(attributes)
    omitted = list(attributes.keys() - owners.values()) if len(owners) < len(attributes) else []
    written = []
    for variable, name in owners.items():
        try:
            written.append(write(variable, attributes[name]))
        except Unfit:
            omitted.append(name)
    names = [name if is_plain(name) else canonify(name) for name in sorted(omitted)]
    written.append(write(OMITTED_VARIABLE, names))
    return written
