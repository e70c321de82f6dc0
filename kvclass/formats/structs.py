"""Flat documents from outside, as msgspec structs. One struct is both the check and the schema."""

import functools
import re
from typing import Annotated, Any, ClassVar, Self

import msgspec
from msgspec import inspect

from kvclass.errors import Invalid, OverLimit, did_you_mean
from kvclass.model import values
from kvclass.model.values import Json

_WORDS = {inspect.BoolType: "true or false", inspect.StrType: "text", inspect.DictType: "a mapping"}


def told(description: str, **limits: Any) -> msgspec.Meta:
    """For `Annotated`: what a field is, as OpenAPI and the refusal of a missing one say it."""
    return msgspec.Meta(description=description, **limits)


# Only for the schema: model/names.py has the rules, which `__post_init__` applies.
Name = Annotated[str, msgspec.Meta(extra_json_schema={"minLength": 1, "maxLength": 255})]


class Body(msgspec.Struct, forbid_unknown_fields=True):
    """A field that is a list also takes one item alone, or null for none."""

    what: ClassVar[str] = "the body"  # How refusals speak of it.
    checks_text: ClassVar[bool] = True  # Whether text must be such as a node could hold.

    @classmethod
    def read(cls, document: Json) -> Self:
        if not isinstance(document, dict):
            raise Invalid(f"{cls.what} must be a mapping, not {document!r:.60}")
        fields, given = _fields(cls), {}
        for key, value in document.items():
            if key not in fields:
                advice = did_you_mean(str(key), fields)
                raise Invalid(f"unknown key {key!r:.80} in {cls.what}{advice}")
            field, kind, _ = fields[key]
            given[field.name] = _checked(key, value, field.type, kind)
            if cls.checks_text and isinstance(value, str):
                values.check(value, key)
        for key, (field, _, description) in fields.items():
            if field.required and key not in document:
                raise Invalid(f"{cls.what} needs `{key}`{description and f', {description}'}")
        return cls(**given)

    @classmethod
    def text_keys(cls) -> list[str]:
        """Where YAML must not read `no` or `0417` as anything but text."""
        kinds = {key: getattr(it, "item_type", it) for key, (_, it, _) in _fields(cls).items()}
        return [key for key, kind in kinds.items() if isinstance(_bare(kind), inspect.StrType)]


@functools.cache
def _fields(body: type[Body]) -> dict[str, tuple[msgspec.structs.FieldInfo, inspect.Type, str]]:
    found = {}
    for field in msgspec.structs.fields(body):
        kind = inspect.type_info(field.type)
        description = (getattr(kind, "extra_json_schema", None) or {}).get("description", "")
        found[field.encode_name] = (field, _bare(kind), description)
    return found


def _bare(kind: inspect.Type) -> inspect.Type:
    """Without its annotations, and without the None of an optional field."""
    if isinstance(kind, inspect.UnionType):
        return _bare(kind.types[0])
    return _bare(kind.type) if isinstance(kind, inspect.Metadata) else kind


def _checked(key: str, value: Json, annotation: Any, kind: inspect.Type) -> Any:
    if isinstance(kind, inspect.ListType):
        value = value if isinstance(value, list) else [] if value is None else [value]
        if kind.max_length is not None and len(value) > kind.max_length:
            raise OverLimit(f"{key} is over the limit of {kind.max_length:,} items")
        item = _bare(kind.item_type)
        if isinstance(item, inspect.StructType) and issubclass(item.cls, Body):
            return [item.cls.read(each) for each in value]
    try:
        msgspec.convert(value, annotation)
    except msgspec.ValidationError as error:
        if place := re.search(r"at `\$\[(\d+)\]", str(error)):
            value = value[int(place[1])]  # The one bad item of what may be a long list.
        raise Invalid(f"{key} must be {_in_words(kind)}, not {value!r:.60}") from None
    return value


def _in_words(kind: inspect.Type) -> str:
    match kind:
        case inspect.ListType():
            return f"a list in which each item is {_in_words(_bare(kind.item_type))}"
        case inspect.LiteralType():
            return f"one of {', '.join(map(str, kind.values))}"
        case inspect.IntType() | inspect.FloatType():
            bounds = {"from": kind.ge, "above": kind.gt, "up to": kind.le}
            within = "".join(f" {word} {n:,.0f}" for word, n in bounds.items() if n is not None)
            return ("a whole number" if isinstance(kind, inspect.IntType) else "a number") + within
        case inspect.StrType(max_length=int(most)):
            return f"text of up to {most:,} characters"
    return _WORDS.get(type(kind), "of another type")
