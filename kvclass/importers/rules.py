"""Turns an agent's rules file into groups, one with a `match` for each rule."""

import hashlib
import re
from pathlib import Path

from kvclass.errors import KvclassError
from kvclass.formats.files import Documents, Located
from kvclass.host import class_rules
from kvclass.importers.inputs import document_text, read_each
from kvclass.importers.reading import Request, Site
from kvclass.model.values import Json
from kvclass.query.quoting import needs_quotes, quoted
from kvclass.query.rule import check_rule


def read(request: Request) -> Site:
    return read_each(request.paths, read_rules)


def recognises(path: Path) -> bool:
    text = document_text(path)
    try:
        return "regex" in text and bool(class_rules.parse(text.encode(), path.name))
    except ValueError:
        return False


def read_rules(data: bytes, name: str) -> Documents:
    try:
        rules = class_rules.parse(data, name)
    except ValueError as error:
        return Documents(errors=[str(error)])
    same_match: dict[str, list[class_rules.Rule]] = {}
    for rule in rules:
        same_match.setdefault(_match(rule), []).append(rule)
    found = Documents()
    for match, alike in same_match.items():
        where = f"{name}: {alike[0].label}"
        try:
            check_rule(match)
        except KvclassError as error:
            found.errors.append(f"{where}: {error.detail}")
            continue
        group: Json = {
            "node_id": _group_name(alike[0], match),
            "kind": "group",
            "match": match,
            "class": [*dict.fromkeys(one for rule in alike for one in rule.classes)],
        }
        found.items.append(Located(group, where))
    return found


def _match(rule: class_rules.Rule) -> str:
    field = f"fact.{rule.fact}"
    if needs_quotes(field):
        field = quoted(field)
    pattern = re.sub(r"\\.|/", lambda part: r"\/" if part[0] == "/" else part[0], rule.pattern)
    return f"{field}:/{pattern}/"


def _group_name(rule: class_rules.Rule, match: str) -> str:
    """Depends on the condition alone, so that rules may be reordered and their classes edited."""
    plain = re.sub(r"\\[A-Za-z]", " ", rule.pattern)
    readable = "_".join(re.findall("[a-z0-9]+", f"{rule.fact} {plain}".lower()))[:60]
    return f"rule_{readable}_{hashlib.sha256(match.encode()).hexdigest()[:8]}"
