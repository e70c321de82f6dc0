"""A YAML handler, and the table of configurators that it can name.

A configurator is a module of this package with:

    INPUTS: dict[str, Input]        the inputs it takes, named in lower case
    run(task, handler) -> Result    sees to `task.job["dry_run"]`; may raise HandlerError

and, where it needs them:

    OTHER_INPUTS: Input             takes inputs of any other name too, spelled as written
    OPERATION_HOST = True           takes `operation_host`
    check(handler) -> list[str]     more mistakes, found before anything is rendered
    files(handler) -> dict          by input, the paths that must be in the queue
"""

from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType

from kvclass.model.values import Json

CONFIGURATORS = ("Shell", "Ansible", "Terraform", "Template", "Delegate")
SPELLINGS = {name.lower(): name for name in CONFIGURATORS} | {
    "opentofu": "Terraform",
    "tofu": "Terraform",
}

_KIND_NAMES = {
    str: "text",
    list: "a list",
    dict: "a mapping",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
}


@dataclass(frozen=True)
class Input:
    kind: type | tuple[type, ...] = object
    required: bool = False
    rendered: bool = True  # False hands it to the configurator as it was written.

    def mistake(self, name: str, value: Json) -> str | None:
        kinds = self.kind if isinstance(self.kind, tuple) else (self.kind,)
        if object in kinds or type(value) in kinds:
            return None
        wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds)
        return f"inputs.{name} must be {wanted}, not {_KIND_NAMES.get(type(value), 'null')}"


@dataclass(frozen=True)
class Handler:
    """`run` gets it with `operation_host` and the rendered inputs filled in. Those hold a host's
    values, and must never be given to a template engine again."""

    implementation: str  # One of CONFIGURATORS.
    inputs: dict[str, Json] = field(default_factory=dict)  # Only those that were given.
    outputs: dict[str, Json] = field(default_factory=dict)  # Templates, rendered after `run`.
    operation_host: str | None = None
    on: tuple[str, ...] = ()  # Empty for every event.
    warnings: tuple[str, ...] = ()  # From reading its YAML.

    @property
    def configurator(self) -> ModuleType:
        return import_module(f"{__package__}.{self.implementation.lower()}")

    def declared(self, name: str) -> Input:
        module = self.configurator
        found: Input = module.INPUTS.get(name) or module.OTHER_INPUTS
        return found
