"""`kvclass class`"""

import functools
import shlex
from collections.abc import Callable
from typing import BinaryIO

import click

from kvclass.cli import output
from kvclass.cli.mistakes import list_mistakes
from kvclass.cli.options import Decorated, connect, gateway_options, kind_option, wants_json
from kvclass.cli.sheet_options import sheet_options
from kvclass.cli.writing import hint, outcome, write, write_options
from kvclass.client import WriteOptions, WriteResult
from kvclass.errors import Invalid, RemovesMost, StillInherited, UnknownNodes, counted
from kvclass.formats.table import NO_CHOICES, BadTable, Choices
from kvclass.model import names


@click.group("class")
@gateway_options
def classes() -> None:
    """Show and change classes and their members."""


@classes.command("list")
@kind_option
@gateway_options
def list_classes(kind: str | None) -> None:
    """List the classes, with how many hosts each has."""
    found = connect().classes(kind=kind)
    rows = ((row["class_id"], row["count"]) for row in found)
    output.show_listing(found, ["class", "members"], rows, empty="no classes")


@classes.command()
@click.argument("name", metavar="CLASS")
@click.option("--declared", is_flag=True, help="The nodes that declare it, not all that get it.")
@kind_option
@gateway_options
def show(name: str, declared: bool, kind: str | None) -> None:
    """List a class's hosts, inherited members included."""
    found = connect().get_class(name, declared=declared, kind=kind)
    if wants_json():
        output.show_json(found)
        return
    if output.on_terminal():
        output.say(f"{found['class_id']}: {counted(found['count'], 'member')}")
        if found.get("description"):
            output.say(found["description"])
        if found.get("puppet") is False:
            output.say("Puppet gets it as a tag, not as a class.")
    if found["member"]:
        output.show_table(["member"], ([member] for member in found["member"]))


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
@_class_options
def add(
    name: str,
    members: tuple[str, ...],
    description: str | None,
    puppet: bool | None,
    unknown: str | None,
) -> None:
    """Put nodes in a class, creating it if it is new."""
    client = connect()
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
@click.option(
    "--from",
    "file",
    type=click.File("rb"),
    metavar="FILE",
    help="Read the hosts from a list, or a CSV, TSV or xlsx file; - is standard input.",
)
@click.option("--source", metavar="NAME", help="Remove only the hosts that this same source added.")
@sheet_options
@_class_options
def set_class(
    name: str,
    members: tuple[str, ...],
    empty: bool,
    force: bool,
    file: BinaryIO | None,
    source: str | None,
    sheet: str | None,
    host_column: str | None,
    hidden_rows: str | None,
    description: str | None,
    puppet: bool | None,
    unknown: str | None,
) -> None:
    """Set a class's hosts, or its settings.

    Hosts that declare the class and are not listed lose it; groups keep it. With no NODE and no
    --from, the members stay as they are.
    """
    if empty and members:
        raise click.UsageError("--empty cannot go with a list of nodes")
    if file and (members or empty):
        raise click.UsageError("--from cannot go with a list of nodes, or with --empty")
    choices = Choices(sheet, host_column, hidden_rows)
    if choices != NO_CHOICES and not file:
        raise click.UsageError("--sheet, --host-column and --hidden-rows need --from")
    if file:
        members = _hosts_in(file, choices, names.class_name(name))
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
@click.argument("members", metavar="NODE...", nargs=-1, required=True)
@click.option("--cancel", is_flag=True, help="Make an exception where the class is inherited.")
@write_options
def remove(name: str, members: tuple[str, ...], cancel: bool) -> None:
    """Take nodes out of a class, in one revision."""
    client = connect()

    def send(options: WriteOptions) -> WriteResult:
        if len(set(members)) > 1:
            return client.patch_class(name, remove=members, cancel=cancel, **options)
        # A host's own token may use only this route.
        result = client.remove_member(name, members[0], cancel=cancel, **options)
        return {**result, "removed": int(result["changed"])}

    _write_members(name, send, unknown_hint="leave them out")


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
