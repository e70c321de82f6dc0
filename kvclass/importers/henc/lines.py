"""The grammar of one file: hENC's lines, which take in those of CFEngine's module protocol."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kvclass.errors import Invalid, KvclassError
from kvclass.formats import json_reading, source
from kvclass.importers.reading import Site
from kvclass.model import names, values
from kvclass.model.values import Json
from kvclass.render.cfengine import omissions
from kvclass.render.cfengine_names import canonify

RAISE, CANCEL, SET, FORGET, RESET = "+", "-", "=", "/", "!"

_ARRAY_ENTRY = re.compile(r"([^\[\]]+)((?:\[[^\[\]]+\])+)")
_ITEM = r""""[^"]*+"|'[^']*+'"""
_LIST = re.compile(rf"\s*+\{{\s*+(?:(?:{_ITEM})\s*+(?:,\s*+(?:{_ITEM})\s*+)*+)?\}}\s*+")
_SURE_LINE = re.compile(r"[-+_/]\w[\w:.,\[\]-]*|[=@%]@?\w[^=\s]*=.*|!RESET_\w+|[&^]\w+=.*")
_AGENT_TEXT_BYTES = 4095
_AGENT_ITEM_BYTES = 1024


class Directive(NamedTuple):
    action: str
    name: str
    where: str
    value: Json = None


class _Ignored(Exception):
    """The line has no effect under hENC."""


def parse(data: bytes, file: str, site: Site) -> list[Directive]:
    """Mistakes, doubts and ignored lines are noted in `site`."""
    try:
        text = source.decode(data)
    except source.Mistake as mistake:
        site.errors.append(f"{file}:{mistake.line}: {mistake.cause}")
        return []
    if text.startswith("#!"):
        site.errors.append(f"{file}:1: this is a program; run it, and import what it prints")
        return []
    if "\r\n" in text:
        site.warnings.append(
            f"{file}: read without the CR that ends its lines; hENC kept it in names and values"
        )
    directives: list[Directive] = []
    for number, line in enumerate(text.split("\n"), 1):
        where = f"{file}:{number}"
        line = line.removeprefix("\ufeff").rstrip("\r")  # Joined files keep their marks.
        if _is_remark(line):
            continue
        try:
            found = _read_line(line.lstrip(), where)
        except _Ignored as ignored:
            site.skipped.append(f"{where}: {source.shorten(line.strip())!r}: {ignored}")
        except source.Mistake as mistake:
            site.errors.append(f"{where}: {mistake.cause}")
        except KvclassError as error:
            site.errors.append(f"{where}: {error.detail}")
        else:
            directives += found
            site.warnings += (f"{where}: {doubt}" for doubt in _doubts(line, found[0]))
    return directives


def looks_like_henc(text: str) -> bool:
    lines = [line.strip() for line in text.split("\n") if not _is_remark(line)]
    return any(line[0] in "+=@" for line in lines) and all(map(_SURE_LINE.fullmatch, lines))


def split_array(name: str) -> tuple[str, list[str]]:
    """`a[x][y]` is the entry `x`, `y` of the array `a`. Other names have no keys."""
    entry = _ARRAY_ENTRY.fullmatch(name)
    return (entry[1], entry[2][1:-1].split("][")) if entry else (name, [])


def _is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _read_line(line: str, where: str) -> list[Directive]:
    if line.startswith("=@"):  # A list, as hENC's introductory talk spells it.
        line = line[1:]
    sign, rest = line[0], line[1:].strip()
    if sign == "^" and rest.startswith("context="):
        raise _Ignored("attributes have no context; choose one with kvclass-cfengine --context")
    if sign == "^":
        raise _Ignored("tags and persistence are not kept")
    if sign == "&":
        raise _Ignored("it loads a file on the host; put the data in a % line")
    if sign not in "+-_=@%/!" or not re.search(r"[^\W_]", rest):
        raise _Ignored("not a directive")
    if sign == RESET:
        if not re.fullmatch("RESET_(ACTIVE|CANCELLED|ALL)_CLASSES", rest):
            raise _Ignored("hENC has no such command")
        return [Directive(RESET, rest.split("_")[1], where)]
    if sign in "=@%":
        return [_assignment(sign, line[1:], where)]
    if sign == RAISE:
        return [Directive(RAISE, names.class_name(rest), where)]
    subjects = [name.strip() for name in rest.split(",")] if sign == CANCEL else [rest]
    if any(re.search(r"\s", split_array(name)[0]) for name in subjects):
        raise _Ignored("the text after the name is part of it, so this removes nothing")
    if sign == FORGET:
        return [Directive(FORGET, names.attribute_name(rest), where)]
    # `_` and `-` come to the same: the host is not in the class.
    return [Directive(CANCEL, names.class_name(name), where) for name in subjects if name]


def _assignment(sign: str, text: str, where: str) -> Directive:
    name, equals, written = text.partition("=")
    if not equals:
        raise Invalid(f"there is no value; write {sign}name=value")
    name = names.attribute_name(name.strip())
    value: Json = written
    if sign == "@":
        if not _LIST.fullmatch(written):
            raise Invalid(
                f'the list {name!r} must be like {{"a","b"}}, on one line: quoted items with no'
                " escapes, and no last comma or comment"
            )
        value = [item[1:-1] for item in re.findall(_ITEM, written)]
    elif sign == "%":
        value = json_reading.load(written)
        if not isinstance(value, dict | list):
            raise Invalid(f"the data {name!r} must be a JSON object or array")
    values.check(value, name, depth=len(split_array(name)[1]))
    if len(split_array(name)[1]) > source.MAX_DEPTH:
        raise source.too_deep((1, 1))
    return Directive(SET, name, where, value)


def _doubts(line: str, directive: Directive) -> Iterator[str]:
    """Where the host will not get from kvclass just what this line gave it."""
    action, name, _, value = directive
    if action == SET:
        yield from _variable_doubts(line, name, value)
        return
    if line.lstrip()[1:] != line.lstrip()[1:].strip():
        yield "read without the spaces around the name; hENC took them for part of it"
    if action != RAISE:
        return
    yield from omissions({"class": [name], "attribute": {}})
    if ":" in name:
        yield f"CFEngine will get {canonify(name)!r}; it took the ':' in {name!r} for a namespace"
    elif re.search(r"\s", name):
        yield f"the class is all of {name!r}, as in hENC, which has no trailing comments"


def _variable_doubts(line: str, name: str, value: Json) -> Iterator[str]:
    variable = split_array(name)[0]
    sign = line.lstrip()[0]
    if line[0].isspace():
        yield f"{name!r} is imported, though cf-agent ignored it for being indented"
    if f"{name}=" not in line or line.lstrip()[1].isspace():
        yield "read without the spaces around the name; hENC took them for part of it"
    if isinstance(value, str) and value[-1:].isspace():
        yield f"the value of {name!r} ends in a space, which is kept, as CFEngine keeps it"
    if canonify(variable) != variable:
        yield f"CFEngine will get the variable {variable!r} as {canonify(variable)!r}"
    yield from omissions({"class": [], "attribute": {variable: value}})
    if sign == "@" and (
        not value
        or len(line.partition("=")[2].encode()) > _AGENT_TEXT_BYTES
        or any(len(item.encode()) > _AGENT_ITEM_BYTES for item in value)
    ):
        yield f"{name!r} is imported, though cf-agent 3.21 refuses an empty or overlong list"
