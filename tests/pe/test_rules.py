import pytest

from kvclass.errors import KvclassError
from kvclass.facts.subject import subject
from kvclass.pe import puppetdb, rules
from kvclass.query.evaluate import matches
from kvclass.query.rule import check_rule, parse_rule

FACTS = {"n": 8, "v": "7.10", "on": True, "a b": {"c:d": 'x"\\*'}, "dns": ["p", "q"], "sh": "/b/s"}
HOST = subject("web1.example.com", FACTS, {"extensions": {"pp_role": "db"}})


@pytest.mark.parametrize(
    ("rule", "holds"),
    [
        (["=", "name", "WEB1.example.com"], True),
        (["=", "name", "web*"], False),
        (["=", "name", 'x" OR name:*'], False),
        (["or", ["=", "name", "a"], ["=", "name", "Web1.example.com"]], True),
        (["or", ["=", "name", "a"], ["=", "name", 'b","web1.example.com']], False),
        (["and", ["=", "name", "a"], ["=", "name", "web1.example.com"]], False),
        (["~", "name", r"b\d\."], True),
        (["~", ["fact", "sh"], r"^\Q/b/\E[^/]$"], True),
        (["~", ["fact", "sh"], "[(?=]"], False),
        (["~", ["fact", "absent"], ".*"], False),
        (["=", ["fact", "on"], "true"], True),
        (["=", ["fact", "a b", "c:d"], 'x"\\*'], True),
        (["=", ["fact", "dns", 1], "q"], True),
        (["=", ["fact", "dns", 0], "q"], False),
        (["=", ["trusted", "extensions", "pp_role"], "db"], True),
        (["<:", ["fact", "dns"], "q"], True),
        (["<:", ["fact", "dns"], "pq"], False),
        (["not", ["<:", ["fact", "dns"], "r"]], True),
        (["<:", ["fact", "sh"], "/b/s"], False),
        (["<:", "name", "web1.example.com"], False),
        ([">", ["fact", "n"], "10"], False),
        ([">=", ["fact", "v"], "+.5"], True),
        (["<", ["fact", "sh"], "z"], False),
        (["not", ["<", ["fact", "n"], "z"]], True),
        (["not", ["not", ["or", ["=", "name", "a"], ["<=", ["fact", "n"], "8"]]]], True),
        (["and", ["or", ["=", ["fact", "n"], "8"], ["=", "name", "a"]], ["=", "name", "b"]], False),
    ],
)
def test_match_and_explanation_follow_the_rule(rule, holds):
    rules.check(rule)
    assert matches(parse_rule(rules.match_of([rule])), HOST) is holds
    assert rules.explain(rule, HOST)["value"] is holds


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        (["~", "name", "^(?!db)"], "look-around"),
        (["~", "name", "(?<=a)b"], "look-around"),
        (["~", "name", r"(a)\12"], "back-references"),
        (["~", "name", "[a-z&&[^b]]"], "inside a class"),
        (["~", "name", "a\\"], "RE2"),
        (["!=", "name", "a"], "starts with"),
        ([["and"]], "starts with"),
        (["and"], "one rule or more"),
        (["=", "name", 1], "text"),
        (["=", ["facts", "os"], "a"], "path"),
    ],
)
def test_bad_rules_are_refused(rule, cause):
    with pytest.raises(KvclassError, match=cause):
        rules.check(rule)


def test_only_lists_of_names_are_exempt_from_the_limit():
    listed = ",".join(f'"host{number}"' for number in range(1000))
    check_rule(f"name:{listed}")
    assert matches(parse_rule(f"name:{listed}"), subject("host999", {}, {}))
    with pytest.raises(KvclassError, match="limit"):
        check_rule(f"fact.x:/name:{listed}/")


def with_fact(*conditions):
    return [
        "in",
        "certname",
        ["extract", "certname", ["select_fact_contents", ["and", *conditions]]],
    ]


@pytest.mark.parametrize(
    ("rule", "for_nodes", "for_inventory"),
    [
        (["or", ["=", "name", "a"]], ["=", "certname", "a"], None),
        (rules.ROOT_RULE, ["~", "certname", ".*"], None),
        (
            ["not", [">", ["fact", "n"], "8"]],
            ["not", [">", ["fact", "n"], 8]],
            ["not", [">", "facts.n", 8]],
        ),
        (
            ["~", ["trusted", "extensions", "pp_role"], "^db"],
            with_fact(["=", "path", ["trusted", "extensions", "pp_role"]], ["~", "value", "^db"]),
            ["~", "trusted.extensions.pp_role", "^db"],
        ),
        (
            ["=", ["fact", "a.b", 0], "x"],
            with_fact(["=", "path", ["a.b", 0]], ["=", "value", "x"]),
            None,
        ),
        (
            ["<:", ["fact", "dns"], "p"],
            with_fact(["~>", "path", ["^dns$", r"^\d+$"]], ["=", "value", "p"]),
            None,
        ),
    ],
)
def test_a_rule_as_a_puppetdb_query(rule, for_nodes, for_inventory):
    assert puppetdb.query_of(rule, "nodes") == for_nodes
    assert puppetdb.query_of(rule, "inventory") == (for_inventory or for_nodes)
