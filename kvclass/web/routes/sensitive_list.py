"""Tells the node terminus which class parameters to pass as Sensitive."""

import orjson
import yaml

from kvclass.code.environment import DEFAULT_ENVIRONMENT
from kvclass.web.http.call import Call
from kvclass.web.http.replies import JSON_TYPE
from kvclass.web.openapi.params import Param
from kvclass.web.openapi.schemas import enum

SENSITIVE = "X-Kvclass-Sensitive"
ASKS_FOR_SENSITIVE = Param(
    "sensitive", f"Names in {SENSITIVE} each CLASS::PARAMETER that wants Sensitive", enum("list")
)


def sensitive_header(call: Call, body: bytes, media_type: str) -> dict[str, str]:
    """From the answer itself, so that the two agree however it was come by."""
    if call.text("sensitive") is None:
        return {}
    call.choice("sensitive", ("list",), "list")
    wanted = []
    if known := call.gateway.follower.environments:
        answer = orjson.loads(body) if media_type == JSON_TYPE else yaml.safe_load(body)
        code = known.get(answer.get("environment") or DEFAULT_ENVIRONMENT)
        for name, given in answer["classes"].items():
            if code and (found := code.find(name)):
                wanted += [f"{name}::{one}" for one in code.wanting_sensitive(found, given or {})]
    return {SENSITIVE: " ".join(wanted)}
