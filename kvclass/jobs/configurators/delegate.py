"""Calls another file of the queue as a handler."""

import posixpath
from contextvars import ContextVar
from dataclasses import replace

from kvclass.jobs.configurators import templates
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.task import HandlerError, Result, Task

INPUTS = {"handler": Input(str, required=True, rendered=False), "inputs": Input(dict)}

_callers: ContextVar[tuple[str, ...]] = ContextVar("callers", default=())


def check(handler: Handler) -> list[str]:
    name = handler.inputs["handler"]
    if templates.is_template(name):
        return ["inputs.handler is a file's name, and cannot hold a template"]
    if posixpath.normpath(name).split("/")[0] in ("", ".", ".."):
        return [f"inputs.handler: {name!r} must be a file within the queue's folder"]
    return []


def files(handler: Handler) -> dict[str, str]:
    return {"handler": handler.inputs["handler"]}


def run(task: Task, handler: Handler) -> Result:
    name = posixpath.normpath(handler.inputs["handler"])
    callers = (*_callers.get(), task.name)
    if name in callers:
        raise HandlerError(f"handlers delegate in a cycle: {' -> '.join((*callers, name))}")
    token = _callers.set(callers)
    try:
        called = task.call(name, handler.inputs.get("inputs", {}))
    finally:
        _callers.reset(token)
    return replace(called, result=called.result | {"outputs": called.outputs})
