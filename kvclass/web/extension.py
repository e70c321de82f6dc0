"""What a package outside the core adds to a gateway. app.py names each one, as a string."""

import importlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from prometheus_client import Metric

    from kvclass.web.access.policy import Rule
    from kvclass.web.gateway import Gateway
    from kvclass.web.http.routing import Route


@dataclass(frozen=True, eq=False)
class Extension:
    routes: Sequence["Route"]
    policy: Mapping[str, "Rule"]  # For its own routes. One that is not listed is for admins.
    openapi: Traversable  # A YAML file like those in web/openapi.
    # Lasts from before the first request until after the last. Handlers get what it yields
    # from `Gateway.service`.
    running: Callable[["Gateway"], AbstractAsyncContextManager[object]]
    metrics: Callable[["Gateway"], Awaitable[Sequence["Metric"]]] | None = None


def load(module: str) -> Extension:
    """The module's `EXTENSION`."""
    extension: Extension = importlib.import_module(module).EXTENSION
    own = {f"{route.method} {route.path}" for route in extension.routes}
    if foreign := extension.policy.keys() - own:
        raise ValueError(f"{module} has a rule for {min(foreign)}, which is not one of its routes")
    return extension
