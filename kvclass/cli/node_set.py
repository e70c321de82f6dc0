"""`kvclass node set`: change some of a node's declarations, and leave the rest."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

import click
from jsonpointer import JsonPointer

from kvclass.cli import typed
from kvclass.cli.options import Decorated, connect, existing_option
from kvclass.cli.selection import search_option
from kvclass.cli.writing import force_option, outcome, write, write_options
from kvclass.client import Client, WriteOptions, WriteResult
from kvclass.errors import Forbidden, NotFound, PreconditionFailed
from kvclass.model import names
from kvclass.model.nodes import GROUP, HOST, Document
from kvclass.model.values import Json

_ATTEMPTS = 10


@dataclasses.dataclass(frozen=True)
class Changes:
    """One field for each option, with names in their stored spelling."""

    existing: bool
    kind: str | None
    environment: str | None
    description: str | None
    match: str | None
    clear_parents: bool
    parent: list[str]
    remove_parent: list[str]
    classes: list[str]
    remove_class: list[str]
    cancel: list[str]
    remove_cancel: list[str]
    attribute: list[tuple[str, Json]]
    remove_attribute: list[str]
    unset: list[str]
    remove_unset: list[str]
    parameter: list[tuple[str, str, Json]]
    remove_parameter: list[tuple[str, str]]

    def removes_something(self) -> bool:
        """Then the node is meant to exist, and a mistyped name must not create one."""
        return any(given for option, given in vars(self).items() if option.startswith("remove_"))

    def apply(self, document: Document) -> list[str]:
        """Edits a declared view in place. Returns a warning for each removal that missed."""
        missed = self._remove(document)
        values = dict(self.attribute)
        # A declaration displaces its opposite. Both in one command stay, and are refused.
        for field, dropped, added in (
            ("parent", document.get("parent", []) if self.clear_parents else [], self.parent),
            ("class", self.cancel, self.classes),
            ("cancel", self.classes, self.cancel),
            ("unset", values, self.unset),
        ):
            document[field] = _changed(document.get(field, []), dropped, added)
        kept = document.get("attribute", {}).items()
        document["attribute"] = {key: v for key, v in kept if key not in self.unset} | values
        for class_name, key, value in self.parameter:
            document.setdefault("class_parameter", {}).setdefault(class_name, {})[key] = value
        for field in ("kind", "environment", "description", "match"):
            if (text := getattr(self, field)) is not None:
                document[field] = text or None
        return missed

    def restated(self, document: Document) -> list[str]:
        """What it sets that a declared view has already, so that it ends or extends its expiry."""
        paths = [
            *(["class", name] for name in self.classes),
            *(["cancel", name] for name in self.cancel),
            *(["unset", name] for name in self.unset),
            *(["attribute", name] for name, _ in self.attribute),
            *(["class_parameter", name, key] for name, key, _ in self.parameter),
        ]
        paths = [path for path in paths if path[1] in document.get(path[0], ())]
        paths += [[key] for key in ("parent", "environment") if getattr(self, key)]
        return [JsonPointer.from_parts(path).path for path in paths]

    def _remove(self, document: Document) -> list[str]:
        removals = [
            (document.get(field, []), name, f"the {field} {name!r}{hint}")
            for field, given, hint in (
                ("parent", self.remove_parent, ""),
                ("class", self.remove_class, "; --cancel takes away an inherited one"),
                ("cancel", self.remove_cancel, ""),
                ("attribute", self.remove_attribute, "; --unset takes away an inherited one"),
                ("unset", self.remove_unset, ""),
            )
            for name in given
        ]
        for class_name, key in self.remove_parameter:
            parameters = document.get("class_parameter", {}).get(class_name, {})
            removals.append((parameters, key, f"the parameter {key!r} of {class_name}"))
        missed = []
        for declared, name, what in removals:
            if name not in declared:
                missed.append(f"{document['node_id']} does not declare {what}")
            elif isinstance(declared, dict):
                del declared[name]
            else:
                declared.remove(name)
        return missed


def _changed(current: list[str], dropped: Iterable[str], added: list[str]) -> list[str]:
    gone = set(dropped)
    return list(dict.fromkeys([name for name in current if name not in gone] + added))


def _repeatable(
    flags: str, metavar: str, read: Callable[[Any], object], explanation: str
) -> Callable[[Decorated], Decorated]:
    return click.option(
        *flags.split(),
        metavar=metavar,
        nargs=len(metavar.split()),
        multiple=True,
        callback=lambda _context, _option, given: [read(item) for item in given],
        help=explanation,
    )


def _parameter(given: tuple[str, str]) -> tuple[str, str, Json]:
    return names.class_name(given[0]), *typed.assignment(given[1])


def _parameter_name(given: tuple[str, str]) -> tuple[str, str]:
    return names.class_name(given[0]), given[1]


@click.command("set")
@click.argument("name", required=False)
@search_option
@click.option(
    "--kind",
    type=click.Choice([HOST, GROUP], case_sensitive=False),
    help="A new node is a host unless this says otherwise.",
)
@_repeatable("--parent -p", "NODE", names.node_reference, "Add a parent; a later one wins.")
@_repeatable("--remove-parent", "NODE", names.node_reference, "Drop a parent.")
@click.option("--clear-parents", is_flag=True, help="Drop all parents before adding any.")
@_repeatable("--class -c classes", "CLASS", names.class_name, "Declare a class.")
@_repeatable("--remove-class", "CLASS", names.class_name, "Stop declaring a class.")
@_repeatable("--cancel", "CLASS", names.class_name, "Stay out of a class, even if inherited.")
@_repeatable("--remove-cancel", "CLASS", names.class_name, "Drop a cancel.")
@_repeatable("--attribute -a", "KEY=VALUE", typed.assignment, "Set an attribute.")
@_repeatable("--remove-attribute", "KEY", names.attribute_name, "Stop declaring an attribute.")
@_repeatable("--unset", "KEY", names.attribute_name, "Go without an attribute, even if inherited.")
@_repeatable("--remove-unset", "KEY", names.attribute_name, "Drop an unset.")
@_repeatable("--parameter", "CLASS KEY=VALUE", _parameter, "Set a class parameter.")
@_repeatable("--remove-parameter", "CLASS KEY", _parameter_name, "Drop a class parameter.")
@click.option("--environment", "-e", metavar="NAME", help="Puppet's environment; '' drops it.")
@click.option("--description", metavar="TEXT", help="Free text; '' drops it.")
@click.option("--match", metavar="RULE", help="The group's rule for hosts; '' drops it.")
@existing_option
@force_option
@write_options
def set_node(name: str | None, query: str | None, force: bool, **given: Any) -> None:
    """Create a node, or change some of its declarations.

    Options can be repeated. Values are typed as in YAML: port=22 is a number, mode=0644 is
    text, 'dns=[a, b]' is a list, and 'port="22"' is text.
    """
    if query is not None and name is None:
        from kvclass.cli.node_set_search import set_matches  # Slow to import.

        if given["kind"] or given["match"] is not None:
            raise click.UsageError("--search finds hosts, and cannot go with --kind or --match")
        set_matches(query, Changes(**given).apply, force)
        return
    if name is None or query is not None:
        raise click.UsageError("give either NAME or --search QUERY")
    name, changes, client = names.node_reference(name), Changes(**given), connect()
    write(lambda options: _update(client, name, changes, options), outcome(name), force=force)


def _update(client: Client, name: str, changes: Changes, options: WriteOptions) -> WriteResult:
    """Starts over when someone else writes in between, so that neither change is lost."""
    for _ in range(_ATTEMPTS):
        etag: str | None
        try:
            document, etag = client.declared(name)
        except (NotFound, Forbidden):  # The scope provision: creates hosts, and reads none.
            if changes.existing or changes.removes_something():
                raise
            document, etag = {"node_id": name}, None
            if changes.match:
                document["kind"] = GROUP
        restate, missed = changes.restated(document), changes.apply(document)
        try:
            result = client.put_node(
                name, document, if_match=etag, only_new=not etag, restate=restate, **options
            )
        except PreconditionFailed:
            continue
        result["warning"] += missed
        return result
    raise PreconditionFailed(f"others keep changing {name}; nothing was written")
