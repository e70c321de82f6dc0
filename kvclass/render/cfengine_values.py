"""Values as CFEngine can hold them. What it would cut, change or evaluate raises Unfit."""

import re

import orjson

from kvclass.model.values import Json

_TEXT_BYTES = 4095
_SHORT_TEXT = _TEXT_BYTES // 4  # In characters, which fit whatever their size.
_LIST_BYTES = 4000
_LIST_ITEM_BYTES = 1000
_INTEGERS = range(-(2**31), 2**31)

# Policy expands these again each time a value is passed on, and the syntax has no escape.
_REFERENCE = re.compile(r"[$@][({]")
_LINE_BREAKING = re.compile(r"[\x00\n\r]")
# CFEngine 3.21 decodes the escapes in a JSON string twice, and \uXXXX never. Later versions
# differ, so no spelling of these is read alike by all.
_MISREAD_IN_JSON = re.compile(r'[\x00-\x07\x0b\x0e-\x1f]|\\["\\bfnrtu]')
_STOP_WORD = "cfengine-die"
# One quick test that passes nearly all text, in place of those above.
_NEEDS_CARE = re.compile(r'[\x00-\x1f$@\\"]')


class Unfit(Exception):
    """The message completes "CFEngine will not get this: ..."."""


def module_line(variable: str, value: Json) -> str:
    if isinstance(value, str):
        if len(value) > _SHORT_TEXT or _NEEDS_CARE.search(value):
            _check_line_text(value)
        line = f"={variable}={value}"
    elif isinstance(value, list) and _is_short_text_list(value):
        line = f'@{variable}={{"' + '","'.join(value) + '"}'
    elif isinstance(value, list | dict):
        line = f"%{variable}={orjson.dumps(_data(value)).decode()}"
    else:
        return f"={variable}={_scalar_text(value)}"
    if _STOP_WORD in line:
        raise Unfit(f"cf-agent stops reading a module at the text {_STOP_WORD!r}")
    return line


def augments_value(value: Json) -> Json:
    if isinstance(value, list) and None in value and not any(map(_is_container, value)):
        raise Unfit("a null would be dropped from the list")
    if isinstance(value, str):
        _check_length(value)
    return _data(value) if isinstance(value, str | list | dict) else _scalar_text(value)


def is_plain(text: str) -> bool:
    """Whether short text is safe anywhere, in either form."""
    return not _NEEDS_CARE.search(text) and _STOP_WORD not in text


def is_ordinary_text(value: Json) -> bool:
    return isinstance(value, str) and len(value) <= _SHORT_TEXT and is_plain(value)


def _is_container(value: Json) -> bool:
    return isinstance(value, list | dict)


def _is_short_text_list(items: list[Json]) -> bool:
    try:
        joined = "".join(items)
    except TypeError:
        return False
    if not items or _NEEDS_CARE.search(joined):
        return False
    size = len(joined.encode())
    return size + 3 * len(items) <= _LIST_BYTES and (
        size <= _LIST_ITEM_BYTES or all(len(item.encode()) <= _LIST_ITEM_BYTES for item in items)
    )


def _scalar_text(value: Json) -> str:
    if value is None:
        raise Unfit("it has no null")
    if isinstance(value, bool):
        return "true" if value else "false"
    return repr(value)


def _data(value: Json) -> Json:
    if isinstance(value, str):
        if _NEEDS_CARE.search(value):
            _check_no_reference(value)
            if _MISREAD_IN_JSON.search(value):
                raise Unfit("its JSON reader changes a backslash or control character in the text")
        return value
    if isinstance(value, list):
        return [_data(item) for item in value]
    if isinstance(value, dict):
        return {_data(key): _data(item) for key, item in value.items()}
    # As numbers, large integers wrap around, floats are rounded to two places, and 1e22 is fatal.
    if isinstance(value, float) or (isinstance(value, int) and value not in _INTEGERS):
        return repr(value)
    return value


def _check_line_text(text: str) -> None:
    _check_length(text)
    _check_no_reference(text)
    if _LINE_BREAKING.search(text):
        raise Unfit("a module cannot send a line break or NUL in a string")


def _check_length(text: str) -> None:
    if len(text.encode()) > _TEXT_BYTES:
        raise Unfit(f"the text is over its limit of {_TEXT_BYTES} bytes")


def _check_no_reference(text: str) -> None:
    if found := _REFERENCE.search(text):
        raise Unfit(f"it would expand {found[0]!r} as a variable")
