"""The user's ansible.cfg is never given to Ansible, only the settings that decide values."""

import configparser
import os
from collections.abc import Sequence
from pathlib import Path

from kvclass.importers.reading import Site

# The settings that change what an inventory means, each with its variable.
_VARIABLES = {
    "hash_behaviour": "ANSIBLE_HASH_BEHAVIOUR",
    "precedence": "ANSIBLE_PRECEDENCE",
    "playbook_dir": "ANSIBLE_PLAYBOOK_DIR",
    "vars_plugins_enabled": "ANSIBLE_VARS_ENABLED",
    "force_valid_group_names": "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS",
    "yaml_valid_extensions": "ANSIBLE_YAML_FILENAME_EXT",
    "inventory_ignore_extensions": "ANSIBLE_INVENTORY_IGNORE",
    "inventory_ignore_patterns": "ANSIBLE_INVENTORY_IGNORE_REGEX",
}
_FOLLOWED = ("hash_behaviour", "precedence")
_INVENTORY_ALIASES = ("ignore_extensions", "ignore_patterns")


def followed(paths: Sequence[Path], site: Site) -> dict[str, str]:
    """As environment variables, the settings without which hosts would get other values."""
    active = _active_file()
    settings = _settings(active, site) if active else {}
    for key, variable in _VARIABLES.items():
        if variable in os.environ:
            settings[key] = (os.environ[variable], variable)
    taken = {key: settings.pop(key) for key in _FOLLOWED if key in settings}
    site.warnings += (
        f"{origin}: following {key} = {value}"
        for key, (value, origin) in taken.items()
        if value != "replace"
    )
    site.warnings += (
        f"{origin}: {key} is not followed; the import uses Ansible's default"
        for key, (_, origin) in settings.items()
    )
    nearby = {folder / "ansible.cfg" for path in paths for folder in (path, *path.parents[:2])}
    for file in sorted(nearby):
        if os.path.isfile(file) and not (active and file.samefile(active)):
            site.errors += (
                f"{file}:1: it sets {key}, and Ansible would not read it from here; name the file"
                f" that your plays use in ANSIBLE_CONFIG, or set {_VARIABLES[key]}"
                for key, (value, _) in _settings(file, site).items()
                if key in _FOLLOWED
                and not (os.environ.keys() & {"ANSIBLE_CONFIG", _VARIABLES[key]})
                and value != taken.get(key, ("replace", ""))[0]
            )
    return {_VARIABLES[key]: value for key, (value, _) in taken.items()}


def _active_file() -> Path | None:
    named = os.path.expanduser(os.environ.get("ANSIBLE_CONFIG", ""))
    candidates = (
        os.path.join(named, "ansible.cfg") if os.path.isdir(named) else named,
        "ansible.cfg",
        os.path.expanduser("~/.ansible.cfg"),
        "/etc/ansible/ansible.cfg",
    )
    return next((Path(name) for name in candidates if os.path.isfile(name)), None)


def _settings(file: Path, site: Site) -> dict[str, tuple[str, str]]:
    parser = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
    try:
        parser.read_string(file.read_text("utf-8-sig"), str(file))
    except (OSError, UnicodeError, configparser.Error) as error:
        site.warnings.append(f"{file}: not checked for hash_behaviour: {type(error).__name__}")
        return {}
    keys = [("defaults", key) for key in _VARIABLES]
    keys += [("inventory", key) for key in _INVENTORY_ALIASES]
    return {key[1]: (parser.get(*key), str(file)) for key in keys if parser.has_option(*key)}
