"""Sandboxed Jinja over a job's entry. What a template gives is data, and is not rendered again."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kvclass.errors import KvclassError, did_you_mean
from kvclass.formats import source
from kvclass.jobs.task import HandlerError, Task
from kvclass.model import values
from kvclass.model.values import Json

Context = Mapping[str, Json]

NAMES = (
    *("host", "event", "queue", "job_id", "revision", "dry_run"),
    *("before", "after", "entry", "attribute", "class", "classes", "inputs", "outputs"),
)


def context(task: Task) -> dict[str, Json]:
    job = task.job
    entry = job["after"] or job["before"] or {}
    return {
        "host": job["host"],
        "event": job["event"],
        "queue": job["queue"],
        "job_id": job["job_id"],
        "revision": job["revision"],
        "dry_run": job["dry_run"],
        "before": job["before"],
        "after": job["after"],
        "entry": entry,
        "attribute": entry.get("attribute", {}),
        "class": entry.get("class", []),
        "classes": entry.get("class", []),
        "inputs": dict(task.inputs),
        "outputs": dict(task.outputs),
    }


def render(value: Json, names: Context, where: str) -> Json:
    """Renders each text in `value`, but no key. A lone `{{ x }}` keeps its type."""
    if isinstance(value, dict):
        return {key: render(item, names, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, names, f"{where}[{at}]") for at, item in enumerate(value)]
    if not isinstance(value, str) or "{" not in value:
        return value
    try:
        template, lone = _compile(value)
        if lone:
            return _data(vars(template.make_module(dict(names)))["value"])
        return template.render(names)
    except Exception as error:  # An expression can raise anything: 1/0, 'a' + 1.
        raise _failure(error, value, where) from None


def render_text(value: Json, names: Context, where: str) -> str:
    rendered = render(value, names, where)
    try:
        return _text(rendered)
    except ValueError as error:
        raise _failure(error, str(value), where) from None


def render_document(text: str, names: Context, where: str, folder: Path) -> str:
    """A whole file's worth, which may include other files of the queue."""
    loader = jinja2.FunctionLoader(lambda name: read_file(folder, name))
    try:
        return _SANDBOX.overlay(loader=loader).from_string(text).render(names)
    except Exception as error:
        raise _failure(error, text, where) from None


def read_file(folder: Path, name: str) -> str:
    path = (folder / name).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.is_file():
        raise HandlerError(f"the queue has no file {name!r}")
    try:
        return source.decode(path.read_bytes())
    except source.Mistake as mistake:
        raise HandlerError(f"{name}: {mistake.refusal()}") from None


def mistakes(value: Json, where: str, known: Iterable[str] = NAMES) -> Iterator[str]:
    """What is wrong with the templates in `value`, whatever the host."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from mistakes(item, f"{where}.{key}", known)
    elif isinstance(value, list):
        for at, item in enumerate(value):
            yield from mistakes(item, f"{where}[{at}]", known)
    elif isinstance(value, str) and "{" in value:
        try:
            unknown = sorted(names_in(value).difference(known))
        except jinja2.TemplateSyntaxError as error:
            yield str(_failure(error, value, where))
            return
        for name in unknown:
            hint = did_you_mean(name, known) or f"; an attribute is written attribute.{name}"
            if name == "result":
                hint = "; only outputs can use it"
            yield f"{where}: {name!r} is not a name that a template has here{hint}"


def names_in(text: str) -> set[str]:
    return meta.find_undeclared_variables(_SANDBOX.parse(text))


def missing(reason: str) -> Json:
    """Stands in a result for what is not there: `default` sees through it, and other uses fail."""
    return jinja2.StrictUndefined(reason)


def is_template(value: Json) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def _data(value: Any) -> Json:
    """Filters give generators and tuples, and a list can hide an undefined name."""
    if isinstance(value, jinja2.Undefined):
        return str(value)  # Raises, but for the empty result of an `if` without `else`.
    if isinstance(value, str):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {key: _data(item) for key, item in value.items()}
    if isinstance(value, Iterable):
        return [_data(item) for item in value]
    raise ValueError("it gives a method or an object, not a value; is the name there?")


def _text(value: Any) -> str:
    data = _data(value)
    if data is None:
        raise ValueError("the value is null, which has no text; add | default('', true)")
    return data if isinstance(data, str) else values.text(data)


def _failure(error: Exception, text: str, where: str) -> HandlerError:
    cause = str(error)
    if isinstance(error, jinja2.TemplateSyntaxError):
        line = f"line {error.lineno}: " if "\n" in text.strip() else ""
        cause = f"{line}{error.message}"
        if "{{." in text.replace(" ", ""):
            cause += "; put another tool's {{ }} between {% raw %} and {% endraw %}"
    elif not isinstance(error, jinja2.TemplateError | ValueError | HandlerError | KvclassError):
        cause = f"{type(error).__name__}: {cause}"
    shown = "" if "\n" in text.strip() else f" {source.shorten(text.strip())}:"
    return HandlerError(f"{where}:{shown} {cause}")


class _Sandbox(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, dict):
            if attribute in obj:  # A key called `items` or `values` wins over the method.
                return obj[attribute]
            if not hasattr(obj, attribute):
                hint = f"there is no {attribute!r}{did_you_mean(attribute, map(str, obj))}"
                return self.undefined(hint, obj, attribute)
        return super().getattr(obj, attribute)


_SANDBOX = _Sandbox(
    undefined=jinja2.StrictUndefined, finalize=_text, keep_trailing_newline=True, trim_blocks=True
)


@lru_cache(maxsize=1024)
def _compile(text: str) -> tuple[jinja2.Template, bool]:
    """A lone expression is assigned to `value`, so that it never passes through text."""
    tree = _SANDBOX.parse(text)
    match tree.body:
        case [nodes.Output(nodes=[only])] if not isinstance(only, nodes.TemplateData):
            assignment = nodes.Assign(nodes.Name("value", "store"), only, lineno=1)
            return _SANDBOX.from_string(nodes.Template([assignment], lineno=1)), True
    return _SANDBOX.from_string(tree), False
