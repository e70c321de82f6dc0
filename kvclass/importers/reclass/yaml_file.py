"""A YAML file as layers: typed as reclass types it, each value with its line."""

import datetime
import re
from pathlib import Path
from typing import Any

import yaml

from kvclass.errors import KvclassError
from kvclass.formats import source, yaml_tree
from kvclass.importers.reclass.syntax import Fault, Fields, Layer
from kvclass.model import limits, values

# Base 60, octal, and a fraction that ends in zero.
_RESPELT_NUMBER = re.compile(r".*:.*|0\d+|\d+\.\d+0")


class YamlFile:
    """`entries` is the top mapping. It is incomplete if there are `faults`."""

    def __init__(self, path: Path, warnings: list[str]) -> None:
        self.faults: list[Fault] = []
        self.entries: dict[str, Layer] = {}
        self._path = path
        self._warnings = warnings
        try:
            self._read(source.decode(path.read_bytes()))
        except OSError as error:
            self.faults.append(Fault(str(path), f"cannot be read: {error.strerror}"))
        except source.Mistake as mistake:
            self._refuse(mistake.line, mistake.cause)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            self._refuse(line, f"invalid YAML: {error.context}, {error.problem}")

    def _refuse(self, line: int, cause: str) -> None:
        self.faults.append(Fault(f"{self._path}:{line}", cause))

    def _read(self, text: str) -> None:
        # This pass bounds nesting and aliases, which PyYAML's composer does not.
        for tree in yaml_tree.trees(text, len(text.encode()) + limits.DOCUMENT_BYTES):
            for mistake in tree.mistakes:
                if mistake.cause.startswith("duplicate key"):
                    said = f"{mistake.cause}; the last one counts, as in reclass"
                    self._warnings.append(f"{self._path}:{mistake.line}: {said}")
                else:
                    self._refuse(mistake.line, mistake.cause)
        if self.faults:
            return
        self._loader = yaml_tree.Loader(text)
        if (root := self._loader.get_single_node()) is None:
            return
        top = self._layer(root, root, 0)
        if isinstance(top.value, Fields):
            self.entries = dict(top.value.entries)
        elif top.value is not None:
            self.faults.append(Fault(top.where, "the file must hold a mapping"))

    def _layer(self, node: Any, placed_at: Any, depth: int) -> Layer:
        line = placed_at.start_mark.line + 1
        if depth > source.MAX_DEPTH:  # Aliases can nest what the text does not.
            raise source.too_deep((line, 1))
        where = f"{self._path}:{line}"
        if isinstance(node, yaml.SequenceNode):
            return Layer([self._layer(item, item, depth + 1) for item in node.value], where)
        if isinstance(node, yaml.MappingNode):
            self._loader.flatten_mapping(node)
            entries = {
                str(self._scalar(key, where)): self._layer(value, key, depth + 1)
                for key, value in node.value
            }
            return Layer(Fields([*entries.items()]), where)
        return Layer(self._scalar(node, where), where)

    def _scalar(self, node: Any, where: str) -> Any:
        try:
            value = self._loader.construct_object(node)
            if isinstance(value, datetime.date):
                return str(value)
            values.check(value, "the value")
        except (yaml.YAMLError, KvclassError, ValueError, LookupError, OverflowError):
            kind = node.tag.rpartition(":")[2]
            cause = f"{source.shorten(node.value)!r} is no {kind} that can be stored; quote it"
            self.faults.append(Fault(where, cause))
            return None
        if isinstance(value, int | float) and _RESPELT_NUMBER.fullmatch(node.value):
            said = f"{node.value} is the number {value}, as in reclass; quote it to keep the text"
            self._warnings.append(f"{where}: {said}")
        return value
