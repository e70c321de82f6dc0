"""A group's commands, each imported only when it is wanted, so that a command starts quickly."""

from collections import UserDict
from importlib import import_module
from typing import Any


class LazyCommands(UserDict[str, Any]):
    """For `click.Group(commands=...)`. Each is a command, or says where one is: "module:name"."""

    def __getitem__(self, name: str) -> Any:
        if not isinstance(command := self.data[name], str):
            return command
        module, attribute = command.split(":")
        return getattr(import_module(module), attribute)
