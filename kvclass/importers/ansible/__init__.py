"""Ansible inventories, as `ansible-inventory` reads them. See docs/migration/ansible.md."""

import tempfile
from pathlib import Path

from kvclass.importers.ansible import config, nodes, program
from kvclass.importers.ansible.recognition import holds_inventory, is_inventory
from kvclass.importers.ansible.staging import VARS_FOLDERS, Stage
from kvclass.importers.bundling import bundle_parents
from kvclass.importers.reading import Request, Site


def read(request: Request) -> Site:
    site = Site()
    settings = config.followed(request.paths, site)
    with tempfile.TemporaryDirectory(prefix="kvclass-ansible-") as folder:
        stage = Stage(Path(folder), site, skip_vaulted=request.skip_vaulted)
        for path in request.paths:
            stage.add(path)
        # Even after a mistake, so that those which only Ansible finds are listed with it.
        answers = program.ask(stage, settings, site) if stage.inventories else None
    if answers:
        nodes.add_nodes(*answers, stage, site)
        bundle_parents(site, "ansible")
    else:
        site.errors += (error for file in stage.vars_files for error in file.findings.errors)
    if not site.expected and not site.errors:
        given = ", ".join(map(str, request.paths))
        site.errors.append(f"{given}:1: there are no hosts in this inventory")
    return site


def recognises(path: Path) -> bool:
    try:
        if not path.is_dir():
            return is_inventory(path)
        return any((path / name).is_dir() for name in VARS_FOLDERS) or holds_inventory(path)
    except OSError:
        return False
