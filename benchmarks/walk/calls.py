"""The sample calls, and all that the product offers to be called."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click

from kvclass.cli.main import main
from kvclass.client import Client
from kvclass.server.app import ROUTES

_LINES = Path(__file__).with_name("calls.txt").read_text().splitlines()
_NOT_TIMED = "not timed: "

SAMPLES = [line for line in _LINES if line and not line.startswith(("#", _NOT_TIMED))]
REASONS = {
    name: reason
    for line in _LINES
    if line.startswith(_NOT_TIMED)
    for names, reason in [line.removeprefix(_NOT_TIMED).split(" -- ")]
    for name in names.split(", ")
}


def _commands(command: click.Command | None, words: str) -> Iterator[str]:
    if not isinstance(command, click.Group):
        yield words
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from _commands(command.get_command(context, name), f"{words} {name}")


def offered() -> list[str]:
    """Sorted, so that a route with a fixed segment goes before one with a variable there."""
    methods = inspect.getmembers(Client, inspect.isfunction)
    return sorted(
        [
            *(f"{route.method} {route.path}" for route in ROUTES),
            *_commands(main, "kvclass"),
            *(f"client.{name}" for name, _ in methods if not name.startswith("_")),
        ]
    )


def sampled() -> set[str]:
    """What the samples call. One that calls nothing on offer stands for itself."""
    patterns = {
        name: re.compile(re.sub(r"\{\w+\}", "[^/? ]+", name) + "([? ]|$)") for name in offered()
    }
    return {
        next((name for name, pattern in patterns.items() if pattern.match(sample)), sample)
        for sample in SAMPLES
    }
