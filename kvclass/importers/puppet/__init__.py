"""Puppet's node language: `site.pp`, `nodes.pp`, or a folder of manifests."""

from pathlib import Path

from kvclass.importers.puppet.manifests import Manifests
from kvclass.importers.puppet.nodes import Nodes
from kvclass.importers.puppet.scope import Scope
from kvclass.importers.puppet.syntax import kind_of
from kvclass.importers.reading import Request, Site


def recognises(path: Path) -> bool:
    try:
        if path.is_dir():
            return any(path.glob("*.pp")) or any(path.glob("manifests/*.pp"))
    except OSError:
        return False
    return path.suffix.lower() == ".pp"


def read(request: Request) -> Site:
    site = Site()
    top = Scope(site)
    nodes = Nodes(site, top)
    # Puppet runs all of the top scope first, wherever the nodes stand.
    for statement in Manifests(site).statements(request.paths):
        if kind_of(statement.syntax) == "node":
            nodes.add(statement)
        else:
            top.run(statement.syntax, statement.file)
    nodes.write(f"{request.paths[0]}:1")
    return site
