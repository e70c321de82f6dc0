"""Follows what handlers name in their queue's folder, and finds what is missing or broken."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence

from kvclass.errors import did_you_mean
from kvclass.jobs.handler_checks import handler_mistakes, is_yaml

Files = Mapping[str, tuple[bytes, bool]]  # By path: the content, and whether it is executable.


def mistakes_of_handlers(handlers: Sequence[str], files: Files) -> Iterator[str]:
    """Also of those that they delegate to. Each starts with a path."""
    checked: set[str] = set()
    for first in handlers:
        chain: list[str] = []
        path: str | None = first
        while path and path not in checked:
            checked.add(path)
            chain.append(path)
            found = handler_mistakes(path, *files[path])
            called = None
            if not found and is_yaml(path):
                found, called = _references(path, files)
            yield from found
            if called in chain:
                yield f"{path}: handlers delegate in a cycle: {' -> '.join([*chain, called])}"
            path = called


def _references(path: str, files: Files) -> tuple[list[str], str | None]:
    """The mistakes in a sound YAML handler's paths, and the file that it delegates to."""
    from kvclass.jobs.configurators.reading import read_handler  # Jinja is slow to import.

    handler = read_handler(files[path][0])
    named: dict[str, str] = getattr(handler.configurator, "files", lambda _: {})(handler)
    for key, given in named.items():
        name = posixpath.normpath(given)
        is_folder = name == "." or any(file.startswith(name + "/") for file in files)
        if name not in files and not (is_folder and handler.implementation == "Terraform"):
            hint = did_you_mean(name, files)
            return [f"{path}: inputs.{key}: the queue has no file {given!r}{hint}"], None
        if handler.implementation == "Delegate":
            return [], name
    return [], None
