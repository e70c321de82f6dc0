"""Gives a host the classes that its rules call for, and takes back only those."""

from __future__ import annotations

import json
from typing import Any

from kvclass.host.agent.log import log
from kvclass.host.agent.state import State
from kvclass.host.api import Api
from kvclass.host.failures import Refused
from kvclass.host.transport import quote

_COMMENT = "the agent's rules"


def reconcile(api: Api, name: str, wanted: set[str], state: State) -> None:
    """One refused class does not hold up the others."""
    declared, resolved = _entry(api, name, "declared"), _entry(api, name, None)
    # What a person took away or cancelled is no longer the agent's.
    state.set_assigned(state.assigned & set(declared.get("class", ())))
    if wanted:
        wanted = wanted - set(json.loads(api.call("GET", f"/node/{quote(name)}/cancelled")))
    settled = {*resolved["class"], *declared.get("cancel", ())}
    steps = [(_assign, each) for each in sorted(wanted - settled)]
    steps += [(_withdraw, each) for each in sorted(state.assigned - wanted)]
    refusals = []
    for step, class_id in steps:
        try:
            step(api, name, class_id, state)
        except Refused as refusal:
            refusals.append(f"class {class_id}: {refusal}")
    if refusals:
        raise Refused("; ".join(refusals))


def _entry(api: Api, name: str, view: str | None) -> Any:
    return json.loads(api.call("GET", f"/node/{quote(name)}", view=view))


def _path(name: str, class_id: str) -> str:
    return f"/class/{quote(class_id)}/member/{quote(name)}"


def _assign(api: Api, name: str, class_id: str, state: State) -> None:
    # Recorded first: the write may happen although its reply is lost.
    state.set_assigned(state.assigned | {class_id})
    try:
        changed = json.loads(api.call("PUT", _path(name, class_id), comment=_COMMENT))["changed"]
    except Refused:
        state.set_assigned(state.assigned - {class_id})
        raise
    if changed:
        log(f"assigned {class_id}")
    else:
        state.set_assigned(state.assigned - {class_id})


def _withdraw(api: Api, name: str, class_id: str, state: State) -> None:
    status, _, body = api.request("DELETE", _path(name, class_id), comment=_COMMENT)
    if status == 409 and b"still-inherited" in body:
        log(f"{class_id} is now inherited too; it will be withdrawn when that ends")
        return
    if status >= 300:
        raise api.failure(status, body)
    state.set_assigned(state.assigned - {class_id})
    log(f"withdrew {class_id}")
