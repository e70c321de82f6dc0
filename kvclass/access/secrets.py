"""Which values are sensitive, and what everyone but an admin gets in their place.

For a reply, take `hidden = hidden_from(call.who, graph)` and pass each node through
`redacted(hidden, node)`. Only a lookup goes out as it is.
"""

from collections.abc import Callable, Iterable, Iterator

from kvclass.access.scopes import Principal
from kvclass.inheritance.graph import Graph
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import Json
from kvclass.pe.nodes import META_KEY, config_data_in

REDACTED = "<kvclass:redacted>"

# Takes the class (None for an attribute), the name and the value.
Replace = Callable[[str | None, str, Json], Json]


def sensitive_names(graph: Graph) -> frozenset[str]:
    return graph.sensitive


def hidden_from(who: Principal, graph: Graph) -> frozenset[str]:
    """`graph` must be the present one, also for a read of the past: a mark covers old values."""
    return frozenset() if who.is_admin else graph.sensitive


def is_sensitive_parameter(names: frozenset[str], class_id: str, parameter: str) -> bool:
    """A class parameter is marked by its own name, or as Hiera would name it."""
    return parameter in names or f"{class_id}::{parameter}" in names


def is_sensitive(names: frozenset[str], class_id: str | None, name: str) -> bool:
    return name in names if class_id is None else is_sensitive_parameter(names, class_id, name)


def holds_secrets(names: frozenset[str], entry: Entry) -> bool:
    return not names.isdisjoint(entry.get("attribute", ())) or any(
        is_sensitive_parameter(names, class_id, parameter)
        for by_class in (entry.get("class_parameter", {}), config_data_in(entry.get("meta")))
        for class_id, given in by_class.items()
        for parameter in given
    )


def with_values(document: Document, replace: Replace) -> Document:
    """A copy, with each attribute and class parameter through `replace`."""
    result = dict(document)
    if attribute := document.get("attribute"):
        result["attribute"] = {key: replace(None, key, value) for key, value in attribute.items()}
    if parameters := document.get("class_parameter"):
        result["class_parameter"] = {
            class_id: {key: replace(class_id, key, value) for key, value in given.items()}
            for class_id, given in parameters.items()
        }
    if data := config_data_in(meta := document.get("meta", {})):
        shown = with_values({"class_parameter": data}, replace)["class_parameter"]
        result["meta"] = {**meta, META_KEY: {**meta[META_KEY], "config_data": shown}}
    return result


def redacted(hidden: frozenset[str], document: Document, marker: Json = REDACTED) -> Document:
    """Of a resolved entry or a declared view. Without secrets, that is `document` itself."""
    if not (hidden and holds_secrets(hidden, document)):
        return document
    return with_values(
        document,
        lambda class_id, name, value: marker if is_sensitive(hidden, class_id, name) else value,
    )


def without_secrets(hidden: frozenset[str], entry: Entry) -> tuple[Entry, list[str]]:
    """For answers that get deployed, where a marker would pass for the value. Names what went."""
    if not (hidden and holds_secrets(hidden, entry)):
        return entry, []
    gone: list[str] = []

    def kept(class_id: str | None, given: Document) -> Document:
        secret = [name for name in given if is_sensitive(hidden, class_id, name)]
        gone.extend(name if class_id is None else f"{class_id}::{name}" for name in secret)
        return {name: value for name, value in given.items() if name not in secret}

    result = entry | {"attribute": kept(None, entry["attribute"])}
    if parameters := entry.get("class_parameter"):
        result["class_parameter"] = {name: kept(name, parameters[name]) for name in parameters}
    return result, gone


def redacted_change(hidden: frozenset[str], change: list[Document]) -> list[Document]:
    """A revision's items, with their sensitive values hidden."""

    def of_node(item: Document) -> Document:
        sides = {side: redacted(hidden, item[side]) for side in ("before", "after") if item[side]}
        return item | sides

    def of_item(item: Document) -> Document:
        if "staged_id" in item:
            return item | {
                side: item[side] | {"edit": list(map(of_node, item[side]["edit"]))}
                for side in ("before", "after")
                if item[side]
            }
        return of_node(item) if "node_id" in item else item

    return list(map(of_item, change)) if hidden else change


def is_secret_difference(
    hidden: frozenset[str], kind: str, name: str | None, parameter: str | None
) -> bool:
    if kind == "class_parameter":
        return is_sensitive_parameter(hidden, name or "", parameter or "")
    return kind.endswith("_attribute") and name in hidden


def redacted_differences(hidden: frozenset[str], groups: list[Document]) -> list[Document]:
    """A preview's groups of differences, with their sensitive values hidden."""
    return [
        group | {"example": [_masked(example, "before", "after") for example in group["example"]]}
        if is_secret_difference(hidden, group["kind"], group.get("name"), group.get("parameter"))
        else group
        for group in groups
    ]


def redacted_explanation(hidden: frozenset[str], explanation: Document) -> Document:
    def masked(item: Document) -> Document:
        shown = _masked(item, "value")
        if item["winner"]:
            shown["winner"] = _masked(item["winner"], "value")
        for key in item.keys() & ("overrode", "merged"):
            shown[key] = [_masked(declaration, "value") for declaration in item[key]]
        return shown

    return explanation | {
        "attribute": [
            masked(item) if item["name"] in hidden else item for item in explanation["attribute"]
        ],
        "class_parameter": [
            masked(item) if is_sensitive(hidden, item["name"], item["parameter"]) else item
            for item in explanation["class_parameter"]
        ],
    }


def redacted_exceptions(hidden: frozenset[str], rows: Iterable[Document]) -> Iterator[Document]:
    """A row names a parameter as CLASS::PARAMETER, and has None where there is no value."""
    endings = tuple(f"::{name}" for name in hidden)
    for row in rows:
        kind, name = row["kind"], row["name"]
        if (kind in ("attribute", "unset", "parameter") and name in hidden) or (
            kind == "parameter" and name.endswith(endings)
        ):
            yield _masked(row, *(key for key in ("value", "inherited") if row[key] is not None))
        else:
            yield row


def _masked(document: Document, *keys: str) -> Document:
    return document | dict.fromkeys(document.keys() & keys, REDACTED)
