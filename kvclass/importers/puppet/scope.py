"""Runs the statements of the top scope or of one node, as far as they are classification."""

import contextlib
import itertools
import re
from collections import ChainMap
from collections.abc import Iterator

import orjson

from kvclass.errors import KvclassError
from kvclass.formats.source import Mistake
from kvclass.importers.puppet.literals import NotLiteral, describe, value_of
from kvclass.importers.puppet.syntax import Syntax, children, kind_of, line_of, tokens_in
from kvclass.importers.reading import Site
from kvclass.model import limits, values
from kvclass.model.nodes import Document
from kvclass.model.values import Json
from kvclass.render.puppet import TAGS_PARAMETER

_INCLUDES = ("include", "contain", "require")
_CLASS_NAME = re.compile(r"\w[\w-]*(?:::\w[\w-]*)*", re.ASCII)


class _Unknown:
    """Stands for the value of a variable that code sets."""


class Scope:
    def __init__(self, site: Site, outer: "Scope | None" = None) -> None:
        self._site = site
        self._top: Scope = outer._top if outer else self
        self._variables: ChainMap[str, Json | _Unknown] = (
            outer._variables.new_child() if outer else ChainMap()
        )
        self._classes: ChainMap[str, Document] = outer._classes.new_child() if outer else ChainMap()
        self._file = ""
        self.fails: bool = bool(outer and outer.fails)  # It always calls fail().

    def run(self, statement: Syntax, file: str) -> None:
        self._file = file
        try:
            self._run(statement)
        except Mistake as mistake:
            self._site.errors.append(f"{file}:{mistake.line}: {mistake.cause}")
        except RecursionError:
            self._site.errors.append(f"{file}:{line_of(statement)}: this is nested too deeply")

    def resolved(self) -> Document:
        """All that a host gets here."""
        return _document(dict(self._classes), dict(self._variables))

    def declared(self) -> Document:
        """What this scope adds to the one around it."""
        own, outer = self._variables.maps[0], self._variables.parents
        document = _document(dict(self._classes.maps[0]), dict(own))
        unknown = [name for name, value in own.items() if isinstance(value, _Unknown)]
        if hidden := [it for it in unknown if not isinstance(outer.get(it, _Unknown()), _Unknown)]:
            document["unset"] = sorted(hidden)
        return document

    def overridden(self) -> list[str]:
        """The variables that both this node and one that it inherits from set."""
        own, *inherited = self._variables.maps
        return [name for name in own if any(name in layer for layer in inherited[:-1])]

    def _run(self, statement: Syntax) -> None:
        match kind_of(statement), children(statement):
            case "assignment", [target, "=", value] if kind_of(target) == "VARIABLE":
                self._assign(target, value)
            case "command" | "call", [function, *arguments] if function in _INCLUDES:
                self._include(arguments)
            case "method", [first, function, *arguments] if function in _INCLUDES:
                self._include([first, *arguments])
            case "classes", [_, *bodies]:
                self._declare(bodies)
            case "chain", parts:
                self._skip(statement, "an ordering arrow, which is code")
                for operand in parts[::2]:
                    for part in children(operand) if kind_of(operand) == "array" else [operand]:
                        if kind_of(part) not in ("access", "collector", "STRING"):
                            self._run(part)
            case kind, parts:
                self.fails |= kind in ("command", "call") and parts[0] == "fail"
                self._pass_over(statement)
                self._skip(statement, f"{describe(statement)}, which is code")

    def _pass_over(self, code: Syntax) -> None:
        """Whatever the code may set is no longer known."""
        for token, following in itertools.pairwise(tokens_in(code)):
            if token.type == "NODE":
                cause = "a node inside another block; is a closing brace missing above?"
                raise Mistake(cause, (line_of(token), 1))
            is_set = token.type == "VARIABLE" and following.type in ("ASSIGN", "APPEND")
            if is_set and kind_of(code) != "definition":
                self._variables.maps[0].setdefault(token[1:], _Unknown())
        if kind_of(code) == "assignment":  # As in `[$a, $b] = ...`.
            for token in tokens_in(children(code)[0]):
                if token.type == "VARIABLE":
                    self._variables.maps[0].setdefault(token[1:], _Unknown())

    def _skip(self, syntax: Syntax, what: str) -> None:
        self._site.skipped.append(f"{self._file}:{line_of(syntax)}: {what}")

    @contextlib.contextmanager
    def _unless_code(self, syntax: Syntax, what: str) -> Iterator[None]:
        try:
            yield
        except NotLiteral as reason:
            self._pass_over(syntax)
            self._skip(syntax, f"{what}, which depends on {reason}")

    def _variable(self, name: str) -> Json:
        scope = self._top if name.startswith("::") else self
        value = scope._variables.get(name.removeprefix("::"), _Unknown())
        if isinstance(value, _Unknown):
            raise NotLiteral(f"${name}")
        return value

    def _value(self, syntax: Syntax) -> Json:
        value, place = value_of(syntax, self._variable), (line_of(syntax), 1)
        try:
            values.check(value, "this value")
        except KvclassError as error:
            raise Mistake(error.detail, place) from None
        if len(orjson.dumps(value)) > limits.DOCUMENT_BYTES:
            raise Mistake("this value is over the limit of 1 MiB", place)
        return value

    def _assign(self, target: Syntax, expression: Syntax) -> None:
        name, place = str(target)[1:], (line_of(target), 1)
        if "::" in name or name.isdigit():
            raise Mistake(f"${name} cannot be set here", place)
        if not isinstance(self._variables.maps[0].get(name, _Unknown()), _Unknown):
            raise Mistake(f"${name} is set twice in one scope", place)
        value: Json | _Unknown = _Unknown()
        with self._unless_code(expression, f"the variable ${name}"):
            value = self._value(expression)
        self._variables[name] = value

    def _include(self, arguments: list[Syntax]) -> None:
        for argument in arguments:
            for name in self._class_names(argument):
                self._classes.setdefault(name, {})

    def _class_names(self, syntax: Syntax) -> list[str]:
        parts = children(syntax)
        if kind_of(syntax) == "array":
            return [name for part in parts for name in self._class_names(part)]
        if kind_of(syntax) == "access" and parts[0] == "Class":
            return [name for part in parts[2:] for name in self._class_names(part)]
        if kind_of(syntax) == "unary" and parts[0] == "*":
            return self._class_names(parts[1])
        with self._unless_code(syntax, "a class's name"):
            value = str(syntax) if kind_of(syntax) == "TYPE" else self._value(syntax)
            return list(_as_class_names(value, line_of(syntax)))
        return []

    def _declare(self, bodies: list[Syntax]) -> None:
        shared: Document = {}
        for body in sorted(bodies, key=lambda body: kind_of(children(body)[0]) != "DEFAULT"):
            title, *settings = children(body)
            if kind_of(title) == "DEFAULT":
                shared = self._parameters(settings, {})
                continue
            names = self._class_names(title)
            parameters = self._parameters(settings, shared)
            for name in names:
                if name in self._classes:
                    cause = f"the class {name} is already declared, so Puppet would refuse this"
                    raise Mistake(cause, (line_of(title), 1))
                self._classes[name] = parameters

    def _parameters(self, settings: list[Syntax], shared: Document) -> Document:
        given: Document = {}
        for name, expression in map(children, settings):
            place = line_of(name), 1
            shared = {} if name == "*" and not self._is_literal(expression) else dict(shared)
            shared.pop(str(name), None)
            with self._unless_code(expression, f"the class parameter {name}"):
                value = self._value(expression)
                new = value if name == "*" else {str(name): value}
                if not isinstance(new, dict):
                    raise Mistake("`* =>` takes a hash", place)
                if twice := sorted(given.keys() & new.keys()):
                    raise Mistake(f"the parameter {twice[0]} is set twice", place)
                given |= new
        return shared | given

    def _is_literal(self, syntax: Syntax) -> bool:
        try:
            self._value(syntax)
        except NotLiteral:
            return False
        return True


def _as_class_names(value: Json, line: int) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _as_class_names(item, line)
    elif isinstance(value, str) and _CLASS_NAME.fullmatch(name := value.removeprefix("::")):
        yield name.lower()
    else:
        raise Mistake(f"{value!r:.60} is not the name of a class", (line, 1))


def _document(classes: dict[str, Document], variables: dict[str, Json | _Unknown]) -> Document:
    known = {name: value for name, value in variables.items() if not isinstance(value, _Unknown)}
    names = set(classes)
    tags = known.get(TAGS_PARAMETER)  # As an export writes the classes that Puppet cannot load.
    if isinstance(tags, list) and all(isinstance(tag, str) for tag in tags):
        names.update(map(str, tags))
        del known[TAGS_PARAMETER]
    document: Document = {"class": sorted(names), "attribute": known}
    if parameters := {name: given for name, given in classes.items() if given}:
        document["class_parameter"] = parameters
    return document
