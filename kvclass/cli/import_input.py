"""What `import` and `diff` share: their options, and the input merged with the store."""

import contextlib
import dataclasses
import functools
import gc
from collections.abc import Iterator
from pathlib import Path

import click

from kvclass.cli import output
from kvclass.cli.mistakes import list_mistakes
from kvclass.cli.options import Decorated
from kvclass.cli.sheet_options import sheet_options
from kvclass.client import Client
from kvclass.errors import Invalid, some
from kvclass.formats.table import Choices
from kvclass.importers.detection import OWN, read_any, read_as
from kvclass.importers.formats import FORMATS
from kvclass.importers.merging import Merged, MergeOptions, merge
from kvclass.importers.plan import BadInput
from kvclass.importers.reading import Request, Site
from kvclass.model import names
from kvclass.model.nodes import Document
from kvclass.sources.ownership import source_name

_MANY_OBJECTS = 100_000


def input_options(command: Decorated) -> Decorated:
    for decorate in reversed(
        (
            click.argument(
                "paths",
                metavar="PATH...",
                nargs=-1,
                required=True,
                type=click.Path(allow_dash=True, readable=False),
            ),
            click.option(
                "--from",
                "format_name",
                type=click.Choice(sorted(FORMATS), case_sensitive=False),
                help="The format, if it is not to be recognised.",
            ),
            click.option("--node", metavar="HOST", help="hENC: the host whose files these are."),
            click.option(
                "--layout",
                metavar="PATTERN",
                multiple=True,
                help="hENC: a level of the tree; repeat it.",
            ),
            sheet_options,
            click.option(
                "--skip-vaulted", is_flag=True, help="Ansible: go on without encrypted vars files."
            ),
            click.option(
                "--source",
                metavar="NAME",
                help="Record what is written, and later change only that.",
            ),
            click.option(
                "--prune",
                is_flag=True,
                help="Remove the source's nodes that the input no longer has.",
            ),
            click.option(
                "--adopt",
                is_flag=True,
                help="Count the named nodes and classes as the source's own.",
            ),
        )
    ):
        command = decorate(command)
    return command


class ImportInput:
    """Takes the values of `input_options`, and reads the files once."""

    def __init__(
        self,
        client: Client,
        *,
        is_sure: bool,
        force: bool = False,
        paths: tuple[str, ...],
        format_name: str | None,
        node: str | None,
        layout: tuple[str, ...],
        sheet: str | None,
        host_column: str | None,
        hidden_rows: str | None,
        skip_vaulted: bool,
        source: str | None,
        prune: bool,
        adopt: bool,
    ) -> None:
        if not all(paths):  # An unset shell variable must not import the current folder.
            raise click.UsageError("PATH is empty")
        try:
            source = None if source is None else source_name(source)
        except Invalid as error:
            raise click.UsageError(f"--source: {error.detail}") from None
        if (prune or adopt) and not source:
            raise click.UsageError(f"--{'prune' if prune else 'adopt'} needs --source NAME")
        self._client = client
        self._stored = functools.cache(lambda: list(client.export()))
        self.drift: list[Document] = []  # As of the last merge.
        resolved = functools.partial(client.export, resolved=True)
        choices = Choices(sheet, host_column, hidden_rows)
        request = Request(
            tuple(map(Path, paths)), node, layout, choices, self._stored, skip_vaulted, resolved
        )
        with _without_collector():
            self.format_name, self.site = _read(format_name, request)
        is_foreign = self.format_name != OWN
        self.manner = MergeOptions(
            is_foreign, source, prune, adopt, node is not None, is_sure, force
        )

    def merged(self) -> Merged:
        """With the store as it is now."""
        if self.manner.source and self.site.items:
            self.drift = self._client.drift(source=self.manner.source)
        drifted: dict[str, dict[str, int]] = {}
        for it in self.drift:
            drifted.setdefault(it["node_id"], {})[it["key"]] = it["revision"]
        manner = dataclasses.replace(self.manner, drifted=drifted)
        with _without_collector(), listing_mistakes():
            merged = merge(self.site, self._stored() if self.site.items else (), manner)
        self._stored.cache_clear()
        return self._without_retired(merged)

    def _without_retired(self, merged: Merged) -> Merged:
        """The export that the plan rests on does not tell of them."""
        new = {node.node_id for node, _ in merged.given.puts()} - merged.store.nodes.keys()
        retired = new and new.intersection(row["name"] for row in self._client.retired())
        if not retired:
            return merged
        writes = [
            it
            for it in merged.plan.writes
            if "node_id" not in it.document or names.node_id(it.document["node_id"]) not in retired
        ]
        warning = f"left out because they are retired: {some(sorted(retired))}"
        return dataclasses.replace(
            merged, plan=merged.plan._replace(writes=writes), warnings=[*merged.warnings, warning]
        )


def _read(name: str | None, request: Request) -> tuple[str, Site]:
    if name is None and (request.node is not None or request.layout) and "henc" in FORMATS:
        name = "henc"
    if name is None:
        name, site = read_any(request)
        if name != OWN:
            output.note(f"recognised the format: {name}")
    else:
        site = read_as(name, request)
    # Ignored, an option would import more or other things than were meant.
    if (request.node is not None or request.layout) and name not in ("henc", "cfengine"):
        raise click.UsageError(f"--node and --layout are not for the format {name}")
    for option, value in request.choices._asdict().items():
        if value is not None and site.coverage is None and not site.errors:
            raise click.UsageError(f"--{option.replace('_', '-')} is not for the format {name}")
    output.warn(site.warnings)
    for skipped in site.skipped:
        output.note(f"skipped: {skipped}")
    return name, site


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """All that an import builds is kept, so the collector would only scan it again and again."""
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS:
            gc.freeze()
        gc.enable()


@contextlib.contextmanager
def listing_mistakes() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        list_mistakes(error)
        raise
