"""Reads a YAML handler, and finds the mistakes that show without running it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import lru_cache
from typing import get_args

from kvclass.errors import KvclassError, did_you_mean
from kvclass.formats import reading, source
from kvclass.jobs.configurators import templates
from kvclass.jobs.configurators.handler import CONFIGURATORS, SPELLINGS, Handler
from kvclass.jobs.shapes import Event
from kvclass.jobs.task import HandlerError
from kvclass.model import names
from kvclass.model.values import Json

KEYS = ("implementation", "inputs", "outputs", "operation_host", "on", "description")
EVENTS: tuple[str, ...] = get_args(Event)

_STARTS_AS_YAML = re.compile(r"""\A\s*(?:[-\[{"'|>%&!`]|[\w-]+\s*:)""")
_HAS_A_KEY = re.compile(r"^\W*(?:implementation|inputs|outputs)\W*[:=]", re.I | re.M)
_COMMENT_LINES = re.compile(r"\A(?:\s*(?:#.*|---[ \t]*)(?:\n|\Z))*")


class Mistakes(HandlerError):
    def __init__(self, *found: str) -> None:
        super().__init__("; ".join(found))
        self.found = found


def check_handler(path: str, data: bytes) -> list[str]:
    try:
        read_handler(data)
    except Mistakes as mistakes:
        return [f"{path}: {mistake}" for mistake in mistakes.found]
    return []


@lru_cache(maxsize=256)
def read_handler(data: bytes) -> Handler:
    """The result is shared between jobs, so it must not be changed."""
    document, warnings = _document(data)
    found: list[str] = []
    given = _fold_keys(document, KEYS, "", found)
    if "implementation" not in given:
        found.append(f"implementation is missing: give a command line or one of {_CHOICES}")
        raise Mistakes(*found)
    implementation, inputs = _implementation(given["implementation"])
    handler = Handler(
        implementation,
        outputs=_mapping(given, "outputs", found),
        operation_host=given.get("operation_host"),
        on=_events(given.get("on"), found),
        warnings=tuple(warnings),
    )
    module = handler.configurator
    stated = _mapping(given, "inputs", found)
    stated = _fold_keys(stated, module.INPUTS, "inputs.", found, hasattr(module, "OTHER_INPUTS"))
    if inputs.keys() & stated.keys():
        found.append("implementation is a command line, so inputs.command cannot be given too")
    handler = replace(handler, inputs=inputs | stated)
    for key in document:
        if _fold(key) in module.INPUTS and _fold(key) not in KEYS:
            found.append(f"{key} belongs under inputs")
    found += _input_mistakes(handler)
    if not found and hasattr(module, "check"):
        found += module.check(handler)
    found += _host_mistakes(handler)
    found += _output_mistakes(handler)
    if found:
        raise Mistakes(*found)
    return handler


_CHOICES = ", ".join(CONFIGURATORS)


def _document(data: bytes) -> tuple[dict[str, Json], list[str]]:
    try:
        text = _COMMENT_LINES.sub("", source.decode(data).replace("\r\n", "\n")).strip()
        if text and not _STARTS_AS_YAML.match(text) and not _HAS_A_KEY.search(text):
            # Not through YAML, which would cut it at ` #` or `: ` and join its lines.
            return {"implementation": text}, []
        value, warnings = reading.parse(data, media_type="yaml", text_keys=KEYS[:1])
    except source.Mistake as mistake:
        raise Mistakes(mistake.refusal().detail) from None
    except KvclassError as error:
        raise Mistakes(error.detail) from None
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        raise Mistakes("a handler is one mapping, not a list; a playbook goes under Ansible")
    return (value if isinstance(value, dict) else {"implementation": value}), warnings


def _fold(key: str) -> str:
    return re.sub(r"[- ]", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key.strip())).lower()


def _fold_keys(
    given: dict[str, Json], known: Collection[str], lead: str, found: list[str], any_: bool = False
) -> dict[str, Json]:
    """A known key without a value counts as not given."""
    folded: dict[str, Json] = {}
    for key, value in given.items():
        name = next((name for name in (key.lower(), _fold(key)) if name in known), None)
        if name is None and any_:
            folded[key] = value
        elif name is None:
            hint = did_you_mean(key, known) or f"; the keys are {', '.join(known)}"
            found.append(f"unknown key {lead + key!r}{hint}")
        elif name in folded:
            found.append(f"{lead}{name} is given twice")
        elif value is not None:
            folded[name] = value
    return folded


def _implementation(value: Json) -> tuple[str, dict[str, Json]]:
    if not value or not isinstance(value, str | list):
        raise Mistakes(f"implementation must be a command line or one of {_CHOICES}")
    if isinstance(value, str) and (word := value.strip().rstrip(".,;")).isalpha():
        if word.lower() in SPELLINGS:
            return SPELLINGS[word.lower()], {}
        close = get_close_matches(word.lower(), SPELLINGS, n=1, cutoff=0.8)
        if close or word[0].isupper():
            hint = f"did you mean {SPELLINGS[close[0]]!r}?" if close else f"there are {_CHOICES}"
            raise Mistakes(f"unknown configurator {word!r}; {hint}")
    return "Shell", {"command": value}


def _mapping(given: dict[str, Json], key: str, found: list[str]) -> dict[str, Json]:
    value = given.get(key, {})
    if isinstance(value, dict):
        return value
    found.append(f"{key} must be a mapping of names to values")
    return {}


def _events(value: Json, found: list[str]) -> tuple[str, ...]:
    if value is None:
        return ()
    words = value if isinstance(value, list) else str(value).replace(",", " ").split()
    events = tuple(str(word).lower() for word in words)
    if not events:
        found.append("on lists no event; leave it out to run on all")
    for event in events:
        if event not in EVENTS:
            hint = did_you_mean(event, EVENTS) or f"; the events are {', '.join(EVENTS)}"
            found.append(f"on: unknown event {event!r}{hint}")
    return events


def _input_mistakes(handler: Handler) -> Iterator[str]:
    for name, declared in handler.configurator.INPUTS.items():
        if declared.required and name not in handler.inputs:
            yield f"{handler.implementation} needs inputs.{name}"
    for name, value in handler.inputs.items():
        declared = handler.declared(name)
        if declared.rendered:
            yield from templates.mistakes(value, f"inputs.{name}")
        typed_later = declared.rendered and templates.is_template(value)
        if not typed_later and (mistake := declared.mistake(name, value)):
            yield mistake


def _host_mistakes(handler: Handler) -> Iterator[str]:
    if handler.operation_host is None:
        return
    if not getattr(handler.configurator, "OPERATION_HOST", False):
        yield f"{handler.implementation} runs on the worker, and takes no operation_host"
    elif not isinstance(handler.operation_host, str) or not handler.operation_host.strip():
        yield 'operation_host must be a host\'s name, or a template such as "{{ host }}"'
    else:
        yield from templates.mistakes(handler.operation_host, "operation_host")


def _output_mistakes(handler: Handler) -> Iterator[str]:
    for name, template in handler.outputs.items():
        if template is None:
            yield f'outputs.{name} has no value; to remove the attribute, write "{{{{ none }}}}"'
        try:
            names.attribute_name(name)
        except KvclassError as error:
            yield f"outputs: {error.detail}"
    yield from templates.mistakes(handler.outputs, "outputs", (*templates.NAMES, "result"))
