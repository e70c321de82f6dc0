"""Spellings from SQL, Lucene and shells, which would mean something else in a query.

Each check raises ValueError with the right spelling.
"""

import re

from kvclass.query.quoting import needs_quotes, quoted, value_text

_QUOTES = "'`\u2018\u2019\u201c\u201d"
_COMPARISON = re.compile(r"([\w.-]*)(!=|<>|!:|==|=~|!~|>=|<=|=>|=<|[=<>~])(.*)", re.DOTALL)
_SPELLINGS = {
    **dict.fromkeys(("=", "=="), "{field}:{value}"),
    **dict.fromkeys(("!=", "<>", "!:", "!"), "-{field}:{value}"),
    **dict.fromkeys(("=~", "~"), "{field}:/{raw}/"),
    "!~": "-{field}:/{raw}/",
    "=>": "{field}:>={value}",
    "=<": "{field}:<={value}",
}
_LOGIC = {"and": "AND", "or": "OR", "not": "NOT", "-a": "AND", "-o": "OR", "except": "NOT"}
_INFIX = {
    **dict.fromkeys(("eq", "equals"), "FIELD:VALUE"),
    **dict.fromkeys(("like", "ilike", "contains"), "FIELD:*TEXT*"),
    **dict.fromkeys(("regexp", "rlike", "matches"), "FIELD:/REGEX/"),
    "ne": "-FIELD:VALUE",
    "gt": "FIELD:>VALUE",
    "ge": "FIELD:>=VALUE",
    "lt": "FIELD:<VALUE",
    "le": "FIELD:<=VALUE",
    "in": "FIELD:ONE,OTHER",
    "is": "FIELD:VALUE or has:FIELD",
    "between": "FIELD:>=LOW FIELD:<=HIGH",
    "xor": "(A -B) OR (B -A)",
}


def is_foreign_operator(word: str) -> bool:
    """Whether `check_word` refuses it in some places."""
    lower = word.lower()
    return lower in _LOGIC or lower in _INFIX or f"-{lower}" in _LOGIC


def check_word(word: str, before: str, after: str) -> None:
    """For a foreign operator in the text around it. Alone or last, it is only a word."""
    if not after.strip(") \t\r\n"):
        return
    lower, is_first = word.lower(), not before.strip("(- \t\r\n")
    right = _LOGIC.get(lower) or (not is_first and _INFIX.get(lower))
    if right := right or (not is_first and before.endswith("-") and _LOGIC.get(f"-{lower}")):
        raise ValueError(f"{word!r} is no operator; write {right}, or {quoted(word)} for the word")


def check_full_text(text: str) -> None:
    """For one that is neither quoted nor a regex."""
    _check_start(text)
    if re.search(r"&|\|", text):
        raise _instead("AND or OR, with spaces around it", text)
    if "," in text:
        raise _instead(" OR ".join(filter(None, text.split(","))) or "OR", text)
    if re.fullmatch(r"[0-9.]+/[0-9]+", text):
        raise _instead(f"a field before a network, as in fact.ipaddress:{text}", text)
    if re.search(r"[?%^;${}\[\]=<>~!]", text):
        raise _instead("a glob with * or a /regex/", text)


def check_field(field: str, term: str) -> None:
    """Refuses an unquoted field name that looks like a mistake."""
    if needs_quotes(field):
        _check_start(term)
        raise ValueError(f"write FIELD:VALUE, or {quoted(field)}:VALUE for a field of that name")


def check_value(field: str, value: str) -> None:
    """For one that is neither a regex nor a list of quoted values."""
    sign = found[0] if (found := re.match(r"<>|[<>]=?", value)) else ""
    rest = value[len(sign) :]
    if found := re.match(r"<>|!=|==|=~|!~|=>|=<|[=!~]", value):
        raise _instead(_spelled(field, found[0], value[found.end() :]), value)
    if not rest or rest.startswith('"'):
        return
    if rest[0] in _QUOTES:
        raise _instead(f"{field}:{sign}{quoted(rest.strip(_QUOTES))}", rest)
    if re.match(":(?!:)", value):
        name = value[1:] if field == "class" else f"{field}:{value}"
        raise _instead(f"class:{name} for a class", value)
    if rest[0] in "[{":
        raise _instead(f"{field}:ONE,OTHER, or {field}:>=LOW {field}:<=HIGH", rest)
    if "|" in rest or "&&" in rest:
        raise _instead(f"{field}:ONE,OTHER, or AND or OR with spaces around it", rest)
    if sign and re.search(r"[,*<>=]|^[0-9.]+[A-Za-z%]+$", rest):
        raise _instead(f"one number or version after {sign}", rest)
    if "," in rest and not all(rest.split(",")):
        raise _instead(f"{field}:ONE,OTHER, without spaces", rest)


def _check_start(text: str) -> None:
    if text[0] in _QUOTES:
        raise ValueError(f"only double quotes quote; write {quoted(text.strip(_QUOTES))}")
    if found := _COMPARISON.fullmatch(text):
        raise _instead(_spelled(found[1] or "FIELD", found[2], found[3]), text)
    if text[0] in "!+":
        raise _instead(("-" if text[0] == "!" else "") + (text[1:] or "TERM"), text)


def _spelled(field: str, operator: str, value: str) -> str:
    raw = value.strip(_QUOTES + '"') or "VALUE"
    spelling = _SPELLINGS.get(operator, "{field}:{operator}{value}")
    shown = raw if re.fullmatch(r"[\w.*,-]+", raw) else value_text(raw)
    return spelling.format(field=field, operator=operator, value=shown, raw=raw.strip("/"))


def _instead(right: str, text: str) -> ValueError:
    return ValueError(f"write {right:.200}; for this very text, write {quoted(text):.200}")
