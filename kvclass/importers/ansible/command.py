"""Runs `ansible-inventory`, apart from the user's configuration."""

import os
import re
import subprocess

PROGRAM = "ansible-inventory"
SECONDS = 1800
_SETTINGS = {
    "ANSIBLE_INVENTORY_ENABLED": "yaml,ini",
    "ANSIBLE_VARS_ENABLED": "host_group_vars",
    "ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS": "ignore",
    "ANSIBLE_DEPRECATION_WARNINGS": "false",
    "ANSIBLE_DEVEL_WARNING": "false",
    "ANSIBLE_NOCOLOR": "true",
    "LC_ALL": "C.UTF-8",
    "PYTHONWARNINGS": "ignore",
}


def reads_ini_in_folders() -> bool:
    try:
        said = run_command(
            [PROGRAM, "--version"], clean_environment() | {"ANSIBLE_CONFIG": ""}, "/"
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False  # `program.ask` reports it.
    version = re.search(rb"(\d+)\.(\d+)", said)
    return bool(version and (int(version[1]), int(version[2])) >= (2, 19))


def clean_environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if "ANSIBLE_" not in name}
    return kept | _SETTINGS


def run_command(
    command: list[str], environment: dict[str, str], folder: str
) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=SECONDS,
        check=False,
    )
