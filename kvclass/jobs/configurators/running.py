"""Runs a YAML handler: renders its inputs, calls its configurator, and renders its outputs."""

from dataclasses import replace

from kvclass.errors import KvclassError
from kvclass.jobs.configurators import templates
from kvclass.jobs.configurators.handler import Handler
from kvclass.jobs.configurators.reading import read_handler
from kvclass.jobs.task import HandlerError, Result, Task
from kvclass.model import values
from kvclass.model.values import Json

NOT_YET_KNOWN = "(known after a real run)"


def run_handler(task: Task) -> Result:
    try:
        handler = read_handler((task.folder / task.name).read_bytes())
        event = task.job["event"]
        if handler.on and event not in handler.on:
            return Result(True, f"skipped on {event}: it runs on {', '.join(handler.on)}")
        names = templates.context(task)
        result: Result = handler.configurator.run(task, _rendered(handler, names))
    except HandlerError as error:
        return Result(False, str(error))
    if not result.passed:
        return replace(result, outputs={})
    try:
        outputs = _outputs(handler, {**names, "result": result.result}, task.job["dry_run"])
    except (HandlerError, KvclassError) as error:
        return replace(result, passed=False, message=str(error), outputs={})
    return replace(result, outputs=result.outputs | outputs)


def _rendered(handler: Handler, names: templates.Context) -> Handler:
    inputs = dict(handler.inputs)
    for name, value in handler.inputs.items():
        declared = handler.declared(name)
        if declared.rendered:
            inputs[name] = templates.render(value, names, f"inputs.{name}")
            if mistake := declared.mistake(name, inputs[name]):
                raise HandlerError(mistake)
    host = handler.operation_host
    if host is not None:
        host = templates.render_text(host, names, "operation_host")
        if not host.strip():  # It must not fall back on the worker's own machine.
            raise HandlerError(f"operation_host: {handler.operation_host} is empty")
    return replace(handler, inputs=inputs, operation_host=host)


def _outputs(handler: Handler, names: templates.Context, dry_run: bool) -> dict[str, Json]:
    outputs: dict[str, Json] = {}
    for name, template in handler.outputs.items():
        where = f"outputs.{name}"
        try:
            outputs[name] = templates.render(template, names, where)
        except HandlerError:
            uses_result = any(templates.mistakes(template, where))
            if not (dry_run and uses_result):
                raise
            outputs[name] = NOT_YET_KNOWN  # Later handlers can still show what they would do.
        values.check(outputs[name], where)
    return outputs
