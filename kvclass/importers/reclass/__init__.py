"""Reads a reclass inventory, as reclass 1.7 does."""

import os.path
from pathlib import Path

from kvclass.importers.bundling import bundle_parents
from kvclass.importers.reading import Request, Site
from kvclass.importers.reclass.inventory import read_classes, read_nodes
from kvclass.importers.reclass.nodes import Translation
from kvclass.importers.reclass.settings import CONFIG_NAME, read_settings


def recognises(path: Path) -> bool:
    return (
        path.name == CONFIG_NAME
        or os.path.isfile(path / CONFIG_NAME)
        or (os.path.isdir(path / "nodes") and os.path.isdir(path / "classes") and _no_ids(path))
    )


def _no_ids(path: Path) -> bool:
    """kvclass's own documents may lie in folders of the same names."""
    try:
        first = min((path / "classes").rglob("*.*"), default=None)
        return not (first and first.is_file() and b"class_id" in first.read_bytes())
    except OSError:
        return True


def read(request: Request) -> Site:
    site = Site()
    path, *others = request.paths
    config = path if os.path.isfile(path) and path.name == CONFIG_NAME else path / CONFIG_NAME
    if others or not os.path.isdir(config.parent):
        cause = f"give one folder, which holds nodes/ and classes/, or its {CONFIG_NAME}"
        return Site(errors=[f"{path}: {cause}"])
    settings = read_settings(config, site)
    if site.errors:
        return site
    base = config.parent
    # In a checkout, inventory_base_uri names the copy on the server, and not these files.
    if not os.path.isdir(base / settings.nodes_uri):
        base /= os.path.expanduser(settings.inventory_base_uri)
    nodes_folder = base / os.path.expanduser(settings.nodes_uri)
    nodes = read_nodes(nodes_folder, settings.compose_node_name, site)
    classes = read_classes(base / os.path.expanduser(settings.classes_uri), site)
    if not nodes and not site.errors:
        site.errors.append(f"{nodes_folder}: there are no .yml or .yaml files of nodes in it")
    Translation(nodes, classes, settings, site).run()
    bundle_parents(site, "reclass")
    return site
