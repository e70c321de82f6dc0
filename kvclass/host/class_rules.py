"""A rules file: classes for the hosts whose facts fit a regex. See docs/agent.md#the-rules-file."""

from __future__ import annotations

import json
import os
import re
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from kvclass.host.fact_paths import fact_values

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

_EXAMPLE = "{regex: /.../, class: [...]}"
# An escape, a whole character class, or an end anchor.
_REGEX_PART = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\$", re.S)


class Rule(NamedTuple):
    fact: str
    pattern: str
    compiled: re.Pattern[str]
    classes: tuple[str, ...]
    label: str  # How a message names it.


def load(path: str | os.PathLike[str]) -> list[Rule]:
    """Raises ValueError, naming the file and the cause."""
    try:
        with open(path, "rb") as file:
            return parse(file.read(), os.fspath(path))
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from None


def parse(data: bytes, name: str) -> list[Rule]:
    try:
        rules = list(_rules(_tree(data.decode(json.detect_encoding(data)))))
    except UnicodeDecodeError:
        raise ValueError(f"{name}: it is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{name}: {error}") from None
    if not rules:  # More likely a failed copy than a wish to withdraw every class.
        raise ValueError(f"{name}: there are no rules in it")
    return rules


def classes_for(rules: Iterable[Rule], facts: Mapping[str, Any]) -> set[str]:
    return {
        name
        for rule in rules
        if any(map(rule.compiled.search, _texts(fact_values(facts, rule.fact))))
        for name in rule.classes
    }


def _tree(text: str) -> object:
    if not text.strip():
        return None
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        not_json = error
    try:
        import yaml
    except ImportError:
        raise ValueError(f"it is not JSON ({not_json}), and YAML needs PyYAML") from None

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            _without_repeats([(str(key.value), None) for key, _ in node.value])
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        cause = " ".join(str(error).split()) + "; it holds a no-break space" * ("\xa0" in text)
        raise ValueError(f"it is neither JSON nor YAML: {cause}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is given twice, which would lose the first")
        found[key] = value
    return found


def _rules(tree: object) -> Iterator[Rule]:
    if tree is None:
        return
    if not isinstance(tree, dict):
        raise ValueError(f"it must map each fact's name to a list of {_EXAMPLE}")
    for fact, listed in tree.items():
        if not isinstance(fact, str) or not fact.strip():
            raise ValueError(f"a fact's name must be text, not {fact!r}")
        if not isinstance(listed, list):
            raise ValueError(f"{fact} must hold a list of {_EXAMPLE}")
        for number, given in enumerate(listed, 1):
            label = f"rule {number} of {fact}"
            try:
                yield _rule(fact, given, label)
            except ValueError as error:
                raise ValueError(f"{label}: {error}") from None


def _rule(fact: str, given: object, label: str) -> Rule:
    if not isinstance(given, dict) or set(given) != {"regex", "class"}:
        raise ValueError(f"it must look like {_EXAMPLE}, not {given!r:.100}")
    regex, listed = given["regex"], given["class"]
    if not isinstance(regex, str) or not re.fullmatch("/.+/", regex):
        raise ValueError(f"write the regex between slashes, as in /^web/, not {regex!r:.100}")
    names = listed if isinstance(listed, list) else [listed]
    if not names or not all(isinstance(name, str) and name.strip(": ") for name in names):
        raise ValueError(f"class must be a name or a list of names, not {listed!r:.100}")
    classes = tuple(re.sub("^::", "", name.strip()) for name in names)
    return Rule(fact, regex[1:-1], _compiled(regex[1:-1]), classes, label)


def _compiled(pattern: str) -> re.Pattern[str]:
    """Means what it does to the gateway's RE2, or is refused."""
    if re.search(r"\[:\^?[a-z]+:\]|(?<!\\)\{,\d+\}", pattern):
        raise ValueError("regex engines disagree on [:name:] and {,n}; write [0-9] or {0,n}")
    # RE2's $ does not match before a last newline.
    end = "$" if re.search(r"\(\?[a-z]*m", pattern) else r"\Z"
    anchors = {"$": end, r"\z": r"\Z"}
    translated = _REGEX_PART.sub(lambda part: anchors.get(part[0], part[0]), pattern)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return re.compile(translated, re.ASCII)
    except (re.error, OverflowError) as error:
        raise ValueError(f"bad regex /{pattern}/: {error}") from None


def _texts(values: list[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, list):
            yield from _texts(value)
        elif not isinstance(value, dict):
            yield value if isinstance(value, str) else json.dumps(value, default=str)
