"""An attribute's JSON Schema. Nothing is fetched, and patterns take linear time."""

import functools
from typing import TYPE_CHECKING

from kvclass.errors import Invalid, OverLimit
from kvclass.formats.schema_cost import check_cost
from kvclass.model import limits, values
from kvclass.model.values import Json

if TYPE_CHECKING:
    from jsonschema_rs import Validator

_LONGEST_FAULT = 300


class Schema:
    def __init__(self, schema: Json) -> None:
        self._validator = _validator(values.text(schema))
        self.fits = self._validator.is_valid

    def fault(self, value: Json) -> str:
        """Quotes the keys of a hash, but no value."""
        error = next(self._validator.iter_errors(value))
        path = ".".join(map(str, error.instance_path))
        return f"{f'at {path}, ' * bool(path)}{error.message}"[:_LONGEST_FAULT]


def check_schema(schema: Json) -> None:
    if not isinstance(schema, dict | bool):
        raise Invalid(f"schema must be a mapping, not {schema!r:.60}")
    values.check(schema, "schema")
    text = values.text(schema)
    if len(text.encode()) > limits.SCHEMA_BYTES:
        raise OverLimit(f"schema is over the limit of {limits.SCHEMA_BYTES:,} bytes")
    check_cost(schema)
    try:
        _validator(text, mask=None)
    except ValueError as error:
        path = ".".join(map(str, getattr(error, "instance_path", ())))
        cause = str(error).partition("\n")[0][:_LONGEST_FAULT]
        raise Invalid(
            f"schema{f'.{path}' * bool(path)}: {cause}. It must be a JSON Schema with no reference "
            "to another document, and no look-around or back-reference in a pattern"
        ) from None


@functools.lru_cache(maxsize=512)
def _validator(text: str, mask: str | None = "the value") -> "Validator":
    import jsonschema_rs  # Large, and most sites have no schema.

    return jsonschema_rs.validator_for(
        text,
        offline=True,
        validate_formats=True,
        pattern_options=jsonschema_rs.RegexOptions(),
        mask=mask,
    )
