"""hENC's rule: the last line about a name wins, and nothing merges."""

from collections.abc import Iterable
from typing import NamedTuple

from kvclass.importers.henc.lines import CANCEL, FORGET, RAISE, SET, Directive, split_array
from kvclass.model.nodes import Document


class Outcome(NamedTuple):
    declared: Document  # `class`, `cancel`, `attribute` and `unset`.
    errors: list[str]


def merge(directives: Iterable[Directive]) -> Outcome:
    classes: dict[str, bool] = {}
    variables: dict[str, Directive] = {}
    for directive in directives:
        if directive.action in (RAISE, CANCEL):
            classes[directive.name] = directive.action == RAISE
        elif directive.action in (SET, FORGET):
            variables[directive.name] = directive
        elif directive.name != "CANCELLED":  # A forgotten cancel does not bring its class back.
            classes = dict.fromkeys(classes, False)

    attributes, errors = _attributes(line for line in variables.values() if line.action == SET)
    forgotten = (name for name, line in variables.items() if line.action == FORGET)
    declared = {
        "class": sorted(name for name, is_on in classes.items() if is_on),
        "cancel": sorted(name for name, is_on in classes.items() if not is_on),
        "attribute": attributes,
        "unset": sorted(n for n in forgotten if n not in attributes and not split_array(n)[1]),
    }
    return Outcome(declared, errors)


def _attributes(assignments: Iterable[Directive]) -> tuple[Document, list[str]]:
    """An array's entries become one hash, so that `$(henc.a[x])` goes on working."""
    attributes: Document = {}
    errors = []
    leaves: dict[tuple[str, ...], Directive] = {}
    for line in sorted(assignments, key=lambda line: len(split_array(line.name)[1])):
        name, keys = split_array(line.name)
        path = (name, *keys)
        if other := next((leaves[path[:n]] for n in range(len(path)) if path[:n] in leaves), None):
            errors.append(
                f"{line.where}: {line.name!r} and {other.name!r}, at {other.where}, would be one"
                " attribute; rename one of them"
            )
            continue
        leaves[path] = line
        holder = attributes
        for key in path[:-1]:
            holder = holder.setdefault(key, {})
        holder[path[-1]] = line.value
    return attributes, errors
