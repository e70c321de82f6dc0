"""Many rules in one pass give what each gives alone."""

import random

import pytest

from kvclass.facts.subject import subject
from kvclass.query.evaluate import holds
from kvclass.query.rule import parse_rule
from kvclass.query.rule_pass import RulePass
from kvclass.query.term_set import TermSet

VALUES = ["a", "A", "ab", "a\nb", "a.b", "é+", "", "1", 1, 1.5, True, None, {"k": "a"}, ["b", 2]]
MATCHERS = r'a /^a/ /b$|^1/ /(?i)^A$/ /\Qa.b/ a* *b a*b *.* é+* * 1 >1 true ="null" ""'.split()  # noqa: SIM905
VALUES += ["10.1.2.3", "10.1.2.3/8", "10.0.0.0/7", "10.0.0.0/8", "11.0.0.1", "fd00::1", "::a01:203"]
MATCHERS += ["10.0.0.0/8", "10.1.2.0/25", "0.0.0.0/0", "fd00::/8", "::/0", "ab,*b,11.0.0.0/8"]


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("fact.a:1", None),
        ("-fact.a:1", None),
        ("-fact.a:*", None),
        ('fact.a:="null"', None),
        ("-trusted.a:1 name:h", None),
        ("-fact.a:1 name:other", False),
        ("-fact.a:1 OR name:h", True),
        ("-(fact.a:1 name:other)", True),
        ("-(fact.a:1 OR name:other)", None),
    ],
)
def test_a_term_on_facts_never_sent_is_undecided(rule, verdict):
    assert holds(parse_rule(rule), subject("h", {}, {})) is verdict


def test_one_pass_agrees_with_each_rule_alone():
    chance = random.Random(0)

    def term():
        field = chance.choice(["fact.x", "fact.y", "trusted.x", "name"])
        return f"{chance.choice(['', '-'])}{field}:{chance.choice(MATCHERS)}"

    def facts():
        return {
            key: chance.sample(VALUES, chance.randrange(3)) for key in chance.choice(["", "xy"])
        }

    rules = [
        chance.choice([" ", " OR "]).join(term() for _ in range(n % 3 + 1)) for n in range(300)
    ]
    together = RulePass(rules)
    for _ in range(150):
        host = subject(chance.choice(["a", "ab", "1"]), facts(), facts())
        alone = [holds(parse_rule(rule), host) for rule in rules]
        held, undecided = together.verdicts(host)
        assert sorted(held) == [n for n, verdict in enumerate(alone) if verdict]
        assert sorted(undecided) == [n for n, verdict in enumerate(alone) if verdict is None]


def test_patterns_too_large_for_one_set_all_count():
    rules = [rf"fact.x:/^{n}\pL{{12}}$/" for n in range(60)]
    host = subject("h", {"x": [f"{n}{'é' * 12}" for n in (0, 31, 59)]}, {})
    assert sorted(RulePass(rules).verdicts(host).held) == [0, 31, 59]


def test_an_unchanged_fact_is_not_matched_again(monkeypatch):
    passes, holding = [], TermSet.holding
    monkeypatch.setattr(TermSet, "holding", lambda s, v: passes.append(v) or holding(s, v))
    rules, packages = RulePass(["fact.packages:/7$/ fact.uptime:>0"]), list(range(2000))
    for uptime in (1, 2):
        assert rules.verdicts(subject("h", {"packages": packages, "uptime": uptime}, {})).held == [
            0
        ]
    assert passes == [[packages], [1], [2]]
