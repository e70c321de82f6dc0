"""`kvclass class`"""

import functools
import shlex
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from kvclass.cli import output
from kvclass.cli.listing import list_options
from kvclass.cli.mistakes import list_mistakes
from kvclass.cli.options import Decorated, connect, gateway_options, kind_option, wants_json
from kvclass.cli.selection import hosts_matching, search_option
from kvclass.cli.sheet_options import sheet_options
from kvclass.cli.writing import hint, outcome, write, write_options
from kvclass.client import WriteOptions, WriteResult
from kvclass.errors import Invalid, NotFound, RemovesMost, StillInherited, UnknownNodes, counted
from kvclass.formats.table import NO_CHOICES, BadTable, Choices
from kvclass.model import names


@click.group("class")
@gateway_options
def classes() -> None:
    """Show and change classes and their members."""


@classes.command("list")
@kind_option
@list_options
def list_classes(kind: str | None) -> None:
    """List the classes, with how many hosts each has."""
    found = connect().classes(kind=kind)
    rows = ((row["class_id"], row["count"]) for row in found)
    output.show_listing(found, ["class", "members"], rows, empty="no classes")


@classes.command()
@click.argument("name", metavar="CLASS")
@click.option("--declared", is_flag=True, help="The nodes that declare it, not all that get it.")
@kind_option
@list_options
def show(name: str, declared: bool, kind: str | None) -> None:
    """List a class's hosts, inherited members included."""
    found = connect().get_class(name, declared=declared, kind=kind)
    found["member"] = output.limited(found["member"])
    if wants_json():
        output.show_json(found)
        return
    if output.on_terminal() and not output.wants_csv():
        output.say(f"{found['class_id']}: {counted(found['count'], 'member')}")
        if found.get("description"):
            output.say(found["description"])
        if found.get("puppet") is False:
            output.say("Puppet gets it as a tag, not as a class.")
    if found["member"] or output.wants_csv():
        output.show_table(["member"], ([member] for member in found["member"]))


def _member_options(command: Decorated) -> Decorated:
    """The ways to name hosts other than one by one; `_members` takes their values."""
    from_option = click.option(
        "--from",
        "file",
        type=click.File("rb"),
        metavar="FILE",
        help="Read the hosts from a list, or a CSV, TSV or xlsx file; - is standard input.",
    )
    return from_option(search_option(sheet_options(command)))


def _members(
    name: str, typed: tuple[str, ...], file: BinaryIO | None, query: str | None, **sheet: Any
) -> tuple[str, ...]:
    if bool(typed) + bool(file) + (query is not None) > 1:
        raise click.UsageError("--from cannot go with a list of nodes, nor --search with either")
    choices = Choices(**sheet)
    if file:
        return _hosts_in(file, choices, names.class_name(name))
    if choices != NO_CHOICES:
        raise click.UsageError("--sheet, --host-column and --hidden-rows need --from")
    if query is None:
        return typed
    if not (hosts := hosts_matching(connect(), query)):
        raise NotFound("no host matches the query; nothing was written")
    return tuple(hosts)


def _class_options(command: Decorated) -> Decorated:
    for decorate in (
        write_options,
        click.option(
            "--unknown",
            type=click.Choice(["skip", "create"]),
            help="What to do with a name that is not a node. Default: refuse the write.",
        ),
        click.option(
            "--puppet/--no-puppet",
            default=None,
            help="Whether Puppet gets it as a class, or only as a tag.",
        ),
        click.option("--description", metavar="TEXT", help="What the class is for."),
        click.argument("members", metavar="[NODE]...", nargs=-1),
        click.argument("name", metavar="CLASS"),
    ):
        command = decorate(command)
    return command


@classes.command()
@_member_options
@_class_options
def add(
    name: str,
    members: tuple[str, ...],
    description: str | None,
    puppet: bool | None,
    unknown: str | None,
    **choice: Any,
) -> None:
    """Put nodes in a class, creating it if it is new."""
    client, members = connect(), _members(name, members, **choice)
    if description is None and puppet is None:
        send = functools.partial(client.patch_class, name, add=members)
    else:
        send = functools.partial(
            client.add_members, name, members, description=description, puppet=puppet
        )
    _write_members(name, lambda options: send(unknown=unknown, **options))


@classes.command("set")
@click.option("--empty", is_flag=True, help="Take the class from every host that declares it.")
@click.option("--force", is_flag=True, help="Go on even if most of the hosts would lose it.")
@click.option("--source", metavar="NAME", help="Remove only the hosts that this same source added.")
@_member_options
@_class_options
def set_class(
    name: str,
    members: tuple[str, ...],
    empty: bool,
    force: bool,
    source: str | None,
    description: str | None,
    puppet: bool | None,
    unknown: str | None,
    **choice: Any,
) -> None:
    """Set a class's hosts, or its settings.

    Hosts that declare the class and are not listed lose it; groups keep it. With no NODE and no
    --from, the members stay as they are.
    """
    if empty and members:
        raise click.UsageError("--empty cannot go with a list of nodes")
    if empty and (choice["file"] or choice["query"] is not None):
        raise click.UsageError("--from cannot go with --empty, nor can --search")
    members = _members(name, members, **choice)
    listed = members if members or empty else None
    client = connect()
    if members:  # A PUT makes any class, where adding to one refuses a slip in its name.
        client.add_members(name, (), dry_run=True)
    send = functools.partial(
        client.put_class, description=description, puppet=puppet, unknown=unknown, source=source
    )
    with hint(RemovesMost, "--force"):
        _write_members(name, lambda given: send(name, listed, allow_empty=empty, **given), force)


def _hosts_in(file: BinaryIO, choices: Choices, class_id: str) -> tuple[str, ...]:
    from kvclass.formats.host_table import read_host_list  # Other commands need not wait for it.

    name = "standard input" if file.name == "<stdin>" else file.name
    try:
        hosts, warnings = read_host_list(file.read(), name, choices, class_id)
    except BadTable as error:
        list_mistakes(error)
        found = counted(len(error.mistakes), "mistake")
        raise Invalid(f"{found} in the input; nothing was written") from None
    output.warn(warnings)
    return tuple(hosts)


def _write_members(
    name: str,
    send: Callable[[WriteOptions], WriteResult],
    force: bool = False,
    unknown_hint: str = "--unknown skip, --unknown create",
) -> None:
    name = names.class_name(name)

    def describe(result: WriteResult) -> str:
        counts = {"added": result.get("added"), "removed": result.get("removed")}
        moved = ", ".join(f"{number:,} {verb}" for verb, number in counts.items() if number)
        return f"{name}: {moved}" if moved else outcome(name)(result)

    with hint(UnknownNodes, unknown_hint), hint(StillInherited, "--cancel"):
        result = write(send, describe, force=force)
    if result.get("skipped"):
        output.note(f"to lift a cancel: kvclass node set NODE --class {shlex.quote(name)}")


@classes.command()
@click.argument("name", metavar="CLASS")
@click.argument("members", metavar="[NODE]...", nargs=-1)
@click.option("--cancel", is_flag=True, help="Make an exception where the class is inherited.")
@click.option(
    "--unknown",
    type=click.Choice(["skip"]),
    help="What to do with a name that is not a node. Default: refuse the write.",
)
@_member_options
@write_options
def remove(
    name: str, members: tuple[str, ...], cancel: bool, unknown: str | None, **choice: Any
) -> None:
    """Take nodes out of a class, in one revision."""
    client, members = connect(), _members(name, members, **choice)
    if not members:
        raise click.UsageError("give a NODE, --from or --search")

    def send(options: WriteOptions) -> WriteResult:
        if len(set(members)) > 1 or unknown:
            return client.patch_class(
                name, remove=members, cancel=cancel, unknown=unknown, **options
            )
        # A host's own token may use only this route.
        result = client.remove_member(name, members[0], cancel=cancel, **options)
        return {**result, "removed": int(result["changed"])}

    _write_members(name, send, unknown_hint="--unknown skip")


@classes.command()
@click.argument("name", metavar="OLD")
@click.argument("to", metavar="NEW")
@click.option("--force", is_flag=True, help="Go on though a queue or a saved report asks for it.")
@write_options
def rename(name: str, to: str, force: bool) -> None:
    """Give a class another name.

    Its declarations, cancels, parameters and settings follow, in one revision.
    """
    describe = outcome(names.class_name(name), f"renamed to {names.class_name(to)}")
    write(lambda options: connect().rename_class(name, to, **options), describe, force=force)


@classes.command()
@click.argument("name", metavar="CLASS")
@write_options
def delete(name: str) -> None:
    """Delete a class from every node.

    Its cancels and its parameters go too.
    """
    name = names.class_name(name)
    write(lambda options: connect().delete_class(name, **options), outcome(name, "deleted"))
