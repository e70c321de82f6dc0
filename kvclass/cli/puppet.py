"""`kvclass puppet`"""

import json
import shutil
import tempfile
from pathlib import Path

import click

import kvclass
from kvclass.cli import output
from kvclass.errors import Conflict

_SOURCE = Path(kvclass.__file__).with_name("puppet_module")
_METADATA = {
    "name": "kvclass-kvclass",
    "version": kvclass.__version__,
    "author": "kvclass",
    "summary": "Node terminus, report processor and Hiera backend for kvclass",
    "license": "",
    "source": "",
    "dependencies": [],
}


@click.group()
def puppet() -> None:
    """The Puppet module: node terminus, report processor and Hiera backend."""


@puppet.command()
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def install(folder: Path) -> None:
    """Write the module to DIR/kvclass, in place of an older copy."""
    target = (folder / "kvclass").resolve()
    if target.exists() and not _is_only_the_module(target):
        raise Conflict(f"{target} holds something other than this module; move it away first")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".kvclass-", dir=target.parent) as scratch:
        draft = Path(shutil.copytree(_SOURCE, Path(scratch, "new")))
        (draft / "metadata.json").write_text(json.dumps(_METADATA, indent=2) + "\n")
        for path in (draft, *draft.rglob("*")):  # Puppet Server reads it as another user.
            path.chmod(0o755 if path.is_dir() else 0o644)
        if target.exists():
            target.rename(Path(scratch, "old"))
        draft.rename(target)
    output.say(f"installed {target}; restart Puppet Server if it is running")


def _is_only_the_module(target: Path) -> bool:
    """A site may have a module of that name, or have added manifests to ours."""
    files = {path.relative_to(target) for path in target.rglob("*") if not path.is_dir()}
    ours = {path.relative_to(_SOURCE) for path in _SOURCE.rglob("*")} | {Path("metadata.json")}
    others = {path for path in files - ours if not path.is_relative_to("lib/puppet_x/kvclass")}
    return target.is_dir() and not others
