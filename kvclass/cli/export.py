"""`kvclass export`"""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click
import orjson

from kvclass.cli import output
from kvclass.cli.options import connect, gateway_options, kind_option, wants_json
from kvclass.client.private_file import replacing
from kvclass.formats import yaml_text


def _as_json(lines: Iterable[bytes]) -> Iterator[bytes]:
    started = False
    for line in lines:
        yield (b",\n" if started else b"[\n") + line.rstrip(b"\n")
        started = True
    yield b"\n]\n" if started else b"[]\n"


def _as_yaml(lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield b"---\n" + yaml_text.dump(orjson.loads(line)).encode()


def _as_puppet() -> Iterable[bytes]:
    from kvclass.importers.puppet.writing import manifest

    client = connect()
    warnings: list[str] = []
    declared, resolved = (
        map(orjson.loads, client.export_lines(resolved=is_resolved))
        for is_resolved in (False, True)
    )
    nodes = manifest(declared, resolved, warnings.append)
    output.warn(dict.fromkeys(warnings))
    # Many nodes to a write: each one to a pipe wakes its reader.
    return iter(lambda: "".join(itertools.islice(nodes, 20)).encode(), b"")


_FORMATS: dict[str, Callable[[Iterable[bytes]], Iterable[bytes]]] = {
    "jsonl": iter,
    "json": _as_json,
    "yaml": _as_yaml,
}
_SUFFIXES = {".json": "json", ".yaml": "yaml", ".yml": "yaml", ".pp": "puppet"}


@click.command()
@click.option("--resolved", is_flag=True, help="Apply inheritance; for reading, not for import.")
@kind_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice([*_FORMATS, "puppet"], case_sensitive=False),
    help="Default: as FILE's name ends, else jsonl.",
)
@click.option(
    "--output",
    "-o",
    "file",
    type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
    default="-",
    help="Write to FILE, with mode 600. Only a complete export replaces it.",
)
@click.option(
    "--split",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write a YAML file for each node and setting into DIR, which must be new or empty.",
)
@gateway_options
def export(
    resolved: bool, kind: str | None, format_name: str | None, file: Path, folder: Path | None
) -> None:
    """Write out all nodes and settings, from one revision."""
    if folder is not None:
        from kvclass.cli.export_split import split

        if resolved or str(file) != "-" or format_name not in (None, "yaml"):
            raise click.UsageError("--split cannot go with --resolved, --output or another format")
        split(connect().export(kind=kind), folder)
        return
    if wants_json() and format_name in ("yaml", "puppet"):
        raise click.UsageError(f"--json cannot go with --format {format_name}")
    if format_name is None:
        format_name = "json" if wants_json() else _SUFFIXES.get(file.suffix.lower(), "jsonl")
    if format_name != "puppet":
        pieces = _FORMATS[format_name](connect().export_lines(resolved=resolved, kind=kind))
    elif kind in (None, "all"):
        pieces = _as_puppet()
    else:
        raise click.UsageError("--kind cannot go with --format puppet")
    if str(file) != "-":
        _save(pieces, file)
        return
    if output.on_terminal():
        pieces = (output.printable_data(piece.decode()).encode() for piece in pieces)
    sys.stdout.buffer.writelines(pieces)
    sys.stdout.buffer.flush()


def _save(pieces: Iterable[bytes], file: Path) -> None:
    try:
        if file.exists() and not file.is_file():  # A device or a named pipe cannot be replaced.
            with file.open("wb") as stream:
                stream.writelines(pieces)
        else:
            with replacing(file) as draft:
                draft.writelines(pieces)
    except OSError as error:
        error.filename = str(file)  # Not the draft's name, which means nothing to the user.
        raise
