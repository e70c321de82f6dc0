"""After random writes, searches and reports equal a plain filter over the resolved entries."""

import json
import operator
import random
import re
from collections import Counter
from fnmatch import fnmatchcase

import pytest

GROUPS = ["g0", "g1", "g2", "g3"]
NODES = [*GROUPS, *(f"h{number}" for number in range(8))]
CLASSES = ["ntp", "role::web", "role::db"]
WORDS = ["red", "green", "grey", "dark red"]
NUMBERS = [-1, 2, 2.5, 22]
ENVIRONMENTS = ["production", "staging"]
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
VALUES = {
    "colour": lambda rng: rng.choice(WORDS),
    "port": lambda rng: rng.choice(NUMBERS),
    "tags": lambda rng: rng.sample(WORDS, rng.randint(1, 3)),
    "limits": lambda rng: {rng.choice(["soft", "hard"]): rng.choice(NUMBERS)},
    "name": lambda rng: rng.choice(WORDS),
}
TEXT_FIELDS = {
    "colour": WORDS,
    "tags": WORDS,
    "attribute.name": WORDS,
    "class": CLASSES,
    "name": NODES,
    "parent": GROUPS,
    "under": GROUPS,
    "environment": ENVIRONMENTS,
    "has": list(VALUES),
}
NUMBER_FIELDS = ["port", "limits.soft", "limits.hard"]
REPORTED = ["colour", "port", "tags", "class", "environment", "limits.soft", "parent"]


def random_document(rng, name):
    above = GROUPS[: NODES.index(name)]
    classes = rng.sample(CLASSES, 3)
    keys = rng.sample(list(VALUES), 4)
    document = {
        "node_id": name,
        "kind": "group" if name in GROUPS else "host",
        "parent": rng.sample(above, rng.randint(0, min(2, len(above)))),
        "class": classes[: rng.randint(0, 2)],
        "cancel": classes[2 : rng.randint(2, 3)],
        "attribute": {key: VALUES[key](rng) for key in keys[: rng.randint(0, 3)]},
        "unset": keys[3 : rng.randint(3, 4)],
    }
    return document | ({"environment": rng.choice(ENVIRONMENTS)} if rng.random() < 0.3 else {})


def random_write(rng, gateway):
    name, key, class_id = rng.choice(NODES), rng.choice(list(VALUES)), rng.choice(CLASSES)
    writes = [
        ("PUT", f"/node/{name}", random_document(rng, name)),
        ("POST", "/batch", [random_document(rng, node) for node in rng.sample(NODES, 4)]),
        ("PUT", f"/node/{name}/attribute/{key}", VALUES[key](rng)),
        ("PATCH", f"/node/{name}", {"kind": rng.choice(["host", "group"])}),
        ("DELETE", f"/node/{name}"),
        ("PUT", f"/class/{class_id}/member/{name}"),
        ("DELETE", f"/class/{class_id}"),
        ("PUT", "/attribute/tags", {"merge": rng.choice(["unique", "replace"])}),
        ("PUT", "/attribute/limits", {"merge": rng.choice(["deep", "replace"])}),
    ]
    assert gateway.request(*rng.choice(writes)).status < 500


def as_list(value):
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def read_fleet(gateway):
    """Each node's values by field, worked out from the export and not from the index."""
    lines = gateway.get("/export", view="resolved", kind="all").body.splitlines()
    entries = {entry["node_id"]: entry for entry in map(json.loads, lines)}

    def parents(name):
        return [parent.rpartition("/")[2] for parent in as_list(entries[name].get("parent"))]

    def ancestors(name):
        return {found for parent in parents(name) for found in (parent, *ancestors(parent))}

    fleet = {}
    for name, entry in entries.items():
        attributes = entry["attribute"]
        limits = attributes.get("limits", {})
        fields = {
            **{key: attributes.get(key) for key in ("colour", "port", "tags")},
            **{f"limits.{key}": limits.get(key) for key in ("soft", "hard")},
            "attribute.name": attributes.get("name"),
            "class": entry["class"],
            "name": name,
            "kind": entry.get("kind", "host"),
            "parent": parents(name),
            "under": list(ancestors(name)),
            "environment": entry.get("environment"),
            "has": list(attributes),
        }
        fleet[name] = {field: as_list(value) for field, value in fields.items()}
    return fleet


def random_term(rng):
    """The term's text, and a function that says whether a node matches it."""
    field, numeric = rng.choice(list(TEXT_FIELDS)), rng.choice(NUMBER_FIELDS)
    value, number = rng.choice(TEXT_FIELDS[field]), rng.choice(NUMBERS)
    sign = rng.choice(list(COMPARISONS))
    glob = rng.choice([value[:2] + "*", "*" + value[-2:]])
    pattern = f"^{value[0]}.*[a-n1-3]$"
    word = rng.choice(["red", "dark", "green", "web", "role", "ntp", "h1", "g2"])

    def on(name, text, test):
        return f"{name}:{text}", lambda node: any(map(test, node[name]))

    def holds_word(node):
        searched = ("name", "class", "colour", "tags", "attribute.name")
        return word in re.findall(r"\w+", " ".join(item for f in searched for item in node[f]))

    return rng.choice(
        [
            on(field, f'"{value}"' if " " in value else value, value.__eq__),
            on(field, f'"{value}"', value.__eq__),
            on(field, glob, lambda item: fnmatchcase(item, glob)),
            on(field, f"/{pattern}/", lambda item: re.search(pattern, item)),
            on(numeric, number, lambda item: item == number),
            on(numeric, f"{sign}{number}", lambda item: COMPARISONS[sign](item, number)),
            (rng.choice([word, word.upper()]), holds_word),
        ]
    )


def random_query(rng, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return random_term(rng)
    (a, is_a), (b, is_b), (c, is_c) = (random_query(rng, depth - 1) for _ in range(3))
    return rng.choice(
        [
            (f"({a} {b})", lambda node: is_a(node) and is_b(node)),
            (f"({a} OR {b})", lambda node: is_a(node) or is_b(node)),
            (f"({a} {b} OR {c})", lambda node: (is_a(node) and is_b(node)) or is_c(node)),
            (f"(-{a})", lambda node: not is_a(node)),
            (f"(NOT {a} {b})", lambda node: not is_a(node) and is_b(node)),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_searches_and_reports_equal_brute_force(gateway, seed):
    rng = random.Random(seed)
    gateway.load(*(random_document(rng, name) for name in NODES))
    selective = 0
    for _ in range(25):
        for _ in range(rng.randint(1, 3)):
            random_write(rng, gateway)
        fleet = read_fleet(gateway)
        for _ in range(6):
            (query, matches), kind = random_query(rng), rng.choice(["host", "group", "all"])
            covered = [name for name, node in fleet.items() if kind in ("all", *node["kind"])]
            expected = sorted(name for name in covered if matches(fleet[name]))
            selective += 0 < len(expected) < len(covered)
            assert gateway.get("/search", q=query, kind=kind, view="names").ok() == expected, query

            first, second = rng.sample(REPORTED, 2)
            counts = Counter(
                (one, other)
                for name in expected
                for one in fleet[name][first] or [None]
                for other in fleet[name][second] or [None]
            )
            report = gateway.get("/report", q=query, kind=kind, by=f"{first},{second}").ok()
            assert report["total"] == len(expected)
            assert len(report["row"]) == len(counts)
            assert {(row[first], row[second]): row["count"] for row in report["row"]} == counts
    assert selective > 30, "the queries hardly tell nodes apart"


def test_a_search_of_the_past_answers_and_warns_as_it_did_then(gateway):
    """The past is indexed only as far as the question needs."""
    rng, asked = random.Random(0), []
    slips = ["colur:red", "limits.sof:2", "colour:port:2", "colour:Red", "class:ntq", "a.b:1"]
    gateway.load(*(random_document(rng, name) for name in NODES))
    gateway.load({"node_id": "dotted", "attribute": {"a.b": 1}})
    for turn in range(10):
        random_write(rng, gateway)
        for query in (slips[turn % len(slips)], *(random_query(rng, 1)[0] for _ in range(5))):
            question = {"q": query, "by": rng.choice(REPORTED), "kind": "all", "terms": "true"}
            then = gateway.get("/report", **question)
            asked.append((question | {"at": then.headers["X-Kvclass-Revision"]}, then.ok()))
    assert sum("warning" in answer for _, answer in asked) >= 5
    for question, answer in asked:
        assert gateway.get("/report", **question).ok() == answer, question
