"""`kvclass queue push`"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import click

from kvclass.cli import output
from kvclass.cli.mistakes import list_mistakes
from kvclass.cli.options import audit_notes, audit_options, connect, wants_json
from kvclass.client.shapes import Document
from kvclass.errors import Invalid, NoRoute, NotFound, counted
from kvclass.jobs.client import Jobs
from kvclass.jobs.folder import BadFolder, Folder, read_folder
from kvclass.jobs.settings import check_queue_name


@click.command()
@click.argument(
    "path", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--name", metavar="NAME", help="The queue's name. Default: the folder's.")
@click.option("--dry-run", is_flag=True, help="Check the folder and show what would change.")
@audit_options
def push(path: Path, name: str | None, dry_run: bool) -> None:
    """Create or replace a queue from a folder. No handler is run."""
    folder = _read(path)
    name = check_queue_name(Path(os.path.abspath(path)).name if name is None else name)
    output.warn(folder.warnings)
    jobs = Jobs(connect())
    matching = jobs.client.search_count(folder.settings["when"])
    output.warn(f"when: {warning}" for warning in matching.get("warning", []))
    stored = _stored(jobs, name)
    changes = list(_changes(jobs, stored, folder))
    result = {
        "name": name,
        "created": stored is None,
        "changed": bool(changes),
        "change": changes,
        "handler": folder.manifest["handler"],
        "manifest": folder.manifest_sha,
        "uploaded": 0 if dry_run else _send(jobs, name, folder),
        "dry_run": dry_run,
    }
    if wants_json():
        output.show_json(result)
        return
    for line in changes:
        output.say(line)
    verb = "created" if stored is None else "updated" if changes else "unchanged"
    summary = f"{name}: {verb}; `when` matches {counted(matching['count'], 'host')}"
    output.say(f"dry run, nothing was written: {summary}" if dry_run else summary)
    if stored is None and matching["count"] and not dry_run:
        output.note(f"only later changes make jobs; for these hosts: kvclass queue run {name}")


def _read(path: Path) -> Folder:
    try:
        return read_folder(path)
    except BadFolder as error:
        list_mistakes(error)
        raise


def _stored(jobs: Jobs, name: str) -> Document | None:
    try:
        return jobs.queue(name)
    except NoRoute:
        raise
    except NotFound:
        return None


def _changes(jobs: Jobs, stored: Document | None, folder: Folder) -> Iterator[str]:
    for key, value in folder.settings.items():
        if stored is None and value != "":
            yield f"+ {key}: {output.value_text(value)}"
        elif stored and stored[key] != value:
            yield f"~ {key}: {output.value_text(stored[key])} -> {output.value_text(value)}"
    if stored and stored["manifest"] == folder.manifest_sha:
        return
    before = json.loads(jobs.file(stored["manifest"]))["file"] if stored else []
    old, new = (
        {file["path"]: file for file in files} for files in (before, folder.manifest["file"])
    )
    for path in sorted(old | new):
        if old.get(path) != new.get(path):
            yield f"{'+' if path not in old else '-' if path not in new else '~'} {path}"


def _send(jobs: Jobs, name: str, folder: Folder) -> int:
    """The gateway names what it lacks: the manifest first, then its files. Gives how many."""
    sent: set[str] = set()
    while True:
        try:
            jobs.put_queue(name, folder.settings, folder.manifest_sha, **audit_notes())
        except Invalid as error:
            missing = (set(error.extra.get("missing", ())) - sent) & folder.content.keys()
            if not missing:
                raise
            sent.update(jobs.put_file(folder.content[sha]) for sha in missing)
        else:
            return len(sent - {folder.manifest_sha})
