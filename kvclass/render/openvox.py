"""The answer for `openvox-enc`.

That client parses it and writes it anew with Go's YAML library, which leaves unquoted some text
that Ruby's reads as another type. No spelling of ours survives that, so such a lookup fails.
"""

import re
from collections.abc import Collection, Iterator

from kvclass.errors import Conflict, some
from kvclass.formats import json_yaml
from kvclass.model.nodes import Document, Entry
from kvclass.model.values import Json
from kvclass.render.puppet import enc_document

_CHANGED_TEXT = re.compile(
    r"""
    :(?![ ]|.*(:[ ]|:$|[ ]\#|[ ]$))[^\x00-\x1f]+  # A symbol, unless it must be quoted anyway.
    | (?=.*,)[-+]?(  # A number with commas.
        0b[01_,]+ | 0[0-7_,]+ | 0x[0-9a-fA-F_,]+ | [1-9]([,_]?[0-9])*
        | [0-9][0-9_,]*\.[0-9]*([eE][-+][0-9]+)?
    )
    | 0x0*[1-9a-fA-F][0-9a-fA-F]{16,}  # Too long a number for Go, but not for Ruby.
    | \n(?!.*[ ](\n|\Z)).*  # The first line break is lost, unless a line ends in a space.
    """,
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"yes|no|on|off|true|false|null|[-+]?\.inf|\.nan", re.IGNORECASE | re.ASCII)


def enc_answer(entry: Entry, tags: Collection[str]) -> bytes:
    return dump(enc_document(entry, tags))


def dump(document: Document) -> bytes:
    """JSON that is also YAML, since the client does not say which of the two it will parse."""
    if changed := list(_changed(document)):
        raise Conflict(
            f"openvox-enc would change {some(changed)} on the way to Puppet. It cannot pass on"
            " text that starts with a colon or a line break, digits with commas, a long hexadecimal"
            " number, a word like oN, a float like 2.0 or 1e-07, or the key <<"
        )
    return json_yaml.dump(document).encode()


def _changed(document: Document) -> Iterator[str]:
    """Names only, since a value may be a secret."""
    for name, value in document["parameters"].items():
        if changes(value):
            yield f"the attribute {name!r}"
    for class_name, given in document["classes"].items():
        for name, value in given.items():
            if changes(value):
                yield f"the parameter {name!r} of {class_name!r}"


def changes(value: Json) -> bool:
    if isinstance(value, str):
        if _WORD.fullmatch(value):
            word = value.lstrip("+-.")
            return word not in (word.lower(), word.upper(), word.title().replace("Nan", "NaN"))
        return bool(_CHANGED_TEXT.fullmatch(value))
    if isinstance(value, float):
        # Go writes the fewest digits, and Ruby takes only a number with a dot for a float.
        has_exponent = value != 0 and not 1e-4 <= abs(value) < 1e6
        return float(f"{value:.0e}") == value if has_exponent else value.is_integer()
    if isinstance(value, dict):
        return isinstance(value.get("<<"), dict | list) or changes([*value, *value.values()])
    return isinstance(value, list) and any(map(changes, value))
