"""How a route describes a body or a reply, and the schemas that several route files share.

Where a schema is expected, these will do: a `Schema`; `str`, `int`, `bool`, `dict` or `None`; `[X]`
for a list of X; `{"a": X, "b?": Y}` for an object that has a and may have b; a msgspec struct.
"""

from typing import Any

from kvclass.model.changes import STATES
from kvclass.model.nodes import FIELDS


class Schema:
    """JSON Schema keywords, added to those of `base`. With a name, it is listed as a component."""

    def __init__(self, base: object = ..., name: str = "", **keywords: Any) -> None:
        self.base, self.name, self.keywords = base, name, keywords


def all_of(*schemas: object) -> Schema:
    return Schema(allOf=schemas)


def any_of(*schemas: object) -> Schema:
    return Schema(anyOf=schemas)


def enum(*values: object) -> Schema:
    return Schema(enum=values)


NAME = Schema(str, name="Name", minLength=1, maxLength=255)
COUNT = Schema(int, name="Count", minimum=0)
VALUE = Schema(name="Value", description="Any JSON value")
ONE_OR_MORE_NAMES = Schema(name="OneOrMoreNames", anyOf=[str, [str], None])
OPTIONAL_TEXT = Schema(name="OptionalText", type=["string", "null"])
_BY_FIELD_TYPE = {
    "mapping": any_of(dict, None),
    "integer": Schema(type=["integer", "null"], minimum=-2147483647, maximum=2147483647),
}
# The keys of a node's document, as it is written.
NODE_PROPERTIES = {
    "node_id?": NAME,
    "kind?": enum("host", "group", None),
    **dict.fromkeys(("parent?", "parent_id?", "class?", "cancel?", "unset?"), ONE_OR_MORE_NAMES),
    "attribute?": any_of(dict, None),
    "class_parameter?": Schema(type=["object", "null"], additionalProperties=any_of(dict, None)),
    **{f"{key}?": _BY_FIELD_TYPE.get(field.type, OPTIONAL_TEXT) for key, field in FIELDS.items()},
}
CHANGE_STATE = Schema(name="ChangeState", enum=list(STATES))
WRITTEN = Schema({
    "revision": COUNT, "changed": bool, "warning": [str], "affected?": COUNT, "change_id?": str,
    "state?": CHANGE_STATE,
}, name="Written")  # fmt: skip
TEMPORARY = Schema({"change_id": str, "actor": str, "comment": str, "until": str}, name="Temporary")
TEMPORARY_EDIT = Schema(
    name="TemporaryEdit", allOf=[TEMPORARY, {"node_id": NAME, "declaration": str}]
)
DIFFERENCE = Schema({
    "kind": enum("created", "deleted", "retired", "gain_class", "lose_class", "set_attribute",
    "change_attribute", "lose_attribute", "class_parameter", "environment", "parent", "other",
    "renamed", "classified", "unclassified", "plain_tag", "puppet_class"), "name?": str,
    "parameter?": str, "count": COUNT, "example": [{"node_id": NAME, "before?": VALUE,
    "after?": VALUE}], "summary": str,
}, name="Difference")  # fmt: skip
_EFFECT = {
    "affected": COUNT, "unaffected": COUNT, "difference": [DIFFERENCE], "more_differences?": COUNT,
    "group?": [{"node_id": NAME, "change": enum("created", "changed", "deleted"), "key": [str]}],
    "more_groups?": COUNT, "effect": str,
}  # fmt: skip
DRY_RUN = Schema(name="DryRun", allOf=[WRITTEN, {
    "dry_run": Schema(const=True), **_EFFECT, "needs_approval?": str, "stages?": [str],
}])  # fmt: skip
PROBLEM = Schema({
    "type": str, "title": str, "status": int, "detail": str, "code": str,
    "retry_with?": Schema(str, description="The query parameter that overrules this refusal"),
    **dict.fromkeys(("source?", "change_id?", "reason?", "choose?", "state?"), str),
    **dict.fromkeys(("allow?", "child?", "unknown?", "attribute?", "new_class?", "stored_query?",
    "choices?", "missing?", "mistake?"), Schema([str])),
    **dict.fromkeys(("position?", "line?", "column?", "hosts?", "nodes?", "oldest?", "removed?",
    "declaring?"), COUNT),
    "later?": [COUNT], "conflict?": [{"setting": [str], "group": VALUE}],
    "cause?": [{"kind": str, "message": str, "hosts": COUNT, "node": [NAME]}],
    **{key.rstrip("?") + "?": schema for key, schema in _EFFECT.items()},
}, name="Problem", description="RFC 9457. `code` is stable, and decides which other members there "
"are.")  # fmt: skip
CLASS_PARAMETERS = Schema(dict, name="ClassParameters", additionalProperties=dict)
ENC = Schema({"classes": CLASS_PARAMETERS, "parameters": dict, "environment?": NAME}, name="Enc")
NODE_KIND = Schema(name="Kind", enum=["host", "group"])
ENTRY = Schema({
    "node_id": NAME, "parent": Schema(description="A URI, or a list for none or several",
    anyOf=[str, [str]]), "class": [NAME], "attribute": dict, "kind?": NODE_KIND,
    "class_parameter?": CLASS_PARAMETERS, "environment?": NAME, "description?": str, "match?": str,
    "priority?": int,
}, name="Entry")  # fmt: skip
PE_PROBLEM = Schema({"kind": str, "msg": str, "details": VALUE}, name="PeProblem")
REPORT = Schema({
    "total": COUNT, "row": [{"count": COUNT}], "more?": COUNT, "term?": [OPTIONAL_TEXT],
    "warning?": [str],
}, name="Report")  # fmt: skip
SHA256 = Schema(str, name="Sha256", pattern="^[0-9a-f]{64}$")
FILE = Schema(str, name="Bytes", format="binary")
SECONDS = Schema(float, name="Seconds", minimum=0)
JOB_EVENT = Schema(name="JobEvent", enum=["enter", "leave", "change", "manual"])
JOB_ENTRY = Schema(name="JobEntry", description="The resolved host", type=["object", "null"])
HANDLER_REPORT = Schema({
    "name": str, "status": enum("PASSED", "FAILED"), "message": str, "output": str,
    "seconds": SECONDS,
}, name="HandlerReport")  # fmt: skip
