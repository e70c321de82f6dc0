"""JSON Merge Patch (RFC 7386) and JSON Patch (RFC 6902), on a node's declared view."""

import jsonpatch
import jsonpointer
import orjson

from kvclass import limits
from kvclass.access.secrets import REDACTED
from kvclass.errors import Conflict, Forbidden, Invalid, OverLimit, TooLarge
from kvclass.model import Document
from kvclass.values import Json


def patched(document: Document, patch: Json) -> Json:
    """`document` is left as it is."""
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
                    raise Forbidden(f"{where} would {operation['op']} a sensitive value")
            if operation.get("op") == "copy" and "from" in operation:
                # A few copies of copies would otherwise fill the memory.
                source = jsonpointer.resolve_pointer(document, operation["from"])
                copied_bytes += len(_encoded(source))
                if copied_bytes > limits.DOCUMENT_BYTES:
                    raise TooLarge("the patch copies over the limit of 1 MiB for a node document")
            document = jsonpatch.apply_patch(document, [operation], in_place=True)
        except (jsonpatch.JsonPatchTestFailed, jsonpatch.JsonPatchConflict) as error:
            raise Conflict(f"{where} does not apply: {error!s:.200}") from None
        except (
            jsonpatch.JsonPatchException,
            jsonpointer.JsonPointerException,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise Invalid(f"{where} is not usable: {error!s:.200}") from None
    _encoded(document)
    return document


def _encoded(value: Json) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise OverLimit(f"nested deeper than the limit of {limits.VALUE_NESTING}") from None
