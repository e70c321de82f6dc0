"""JSON Merge Patch (RFC 7386) and JSON Patch (RFC 6902), on a node's declared view."""

import jsonpatch
import jsonpointer
import orjson

from kvclass.access.secrets import REDACTED
from kvclass.errors import Conflict, Forbidden, Invalid, OverLimit, TooLarge
from kvclass.formats import documents
from kvclass.model import limits
from kvclass.model.nodes import Document, Node
from kvclass.model.values import Json


def patched_node(declared: Document, patch: Json) -> Node:
    """`declared` is left as it is. No refusal quotes a stored value, which may be a secret."""
    document = _patched(declared, patch)
    try:
        return documents.read_node(document, declared["node_id"])
    except Invalid as error:
        if isinstance(patch, list) and any(step["op"] in ("copy", "move") for step in patch):
            raise type(error)(
                "the patch copies or moves a value, and what it leaves is not a valid node"
            ) from None
        raise


def _patched(document: Document, patch: Json) -> Json:
    if isinstance(patch, list):
        return _apply_operations(orjson.loads(orjson.dumps(document)), patch)
    if not isinstance(patch, dict):
        raise Invalid("a patch must be a mapping (JSON Merge Patch) or a list (JSON Patch)")
    if "parent_id" in patch:
        document = {key: value for key, value in document.items() if key != "parent"}
    # Nulls stay at the top, where they mean "nothing", so that a mistyped key is still refused.
    return {**document, **{key: _merged(document.get(key), value) for key, value in patch.items()}}


def _merged(target: Json, patch: Json) -> Json:
    if not isinstance(patch, dict):
        return patch
    result = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        else:
            result[key] = _merged(result.get(key), value)
    return result


def _apply_operations(document: Json, operations: list[Json]) -> Json:
    copied_bytes = 0
    # The patch may be applied again after a race, so it must not end up inside the document.
    for number, operation in enumerate(orjson.loads(orjson.dumps(operations)), 1):
        where = f"operation {number} of the patch"
        if not isinstance(operation, dict):
            raise Invalid(f"{where} must be a mapping")
        try:
            if operation.get("op") in ("copy", "move") and "from" in operation:
                source = jsonpointer.resolve_pointer(document, operation["from"], None)
                if _encoded(REDACTED) in _encoded(source):
                    raise Forbidden(
                        f"{where} would {operation['op']} a sensitive value; "
                        "it needs the scope admin"
                    )
            if operation.get("op") == "copy" and "from" in operation:
                # A few copies of copies would otherwise fill the memory.
                source = jsonpointer.resolve_pointer(document, operation["from"])
                copied_bytes += len(_encoded(source))
                if copied_bytes > limits.DOCUMENT_BYTES:
                    raise TooLarge("the patch copies over the limit of 1 MiB for a node document")
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
        except jsonpatch.JsonPatchTestFailed:
            raise Conflict(
                f"{where} does not apply: the test of {_paths(operation)} failed"
            ) from None
        except jsonpatch.JsonPatchConflict:
            raise Conflict(f"{where} does not apply: nothing fits {_paths(operation)}") from None
        except jsonpatch.InvalidJsonPatch as error:  # It speaks of the operation alone.
            raise Invalid(f"{where} is not usable: {error!s:.200}") from None
        except (
            jsonpatch.JsonPatchException,
            jsonpointer.JsonPointerException,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ):
            raise Invalid(f"{where} is not usable: cannot follow {_paths(operation)}") from None
    _encoded(document)
    return document


def _paths(operation: Document) -> str:
    return " and ".join(f"{operation[key]!r:.200}" for key in ("from", "path") if key in operation)


def _encoded(value: Json) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise OverLimit(f"nested deeper than the limit of {limits.VALUE_NESTING}") from None
