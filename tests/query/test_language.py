import functools

import pytest

from kvclass.errors import Malformed
from kvclass.query.evaluate import entry_values, matches
from kvclass.query.parser import parse

ENTRY = {
    "node_id": "web1.ams.example.com",
    "parent": ["site_ams"],
    "class": ["ldap-auth", "role::web"],
    "environment": "production",
    "attribute": {
        "port": 22,
        "text_port": "80",
        "on": True,
        "nothing": None,
        "motd": 'Say "Hello" (now)',
        "path": "/usr/bin",
        "dir": "c:\\",
        "disks": [{"size": 1.0}, {"size": 500}],
        "a.b": "dotted",
        "my key": "",
        "class": "gold",
    },
}
HOLD = r"""
class:role::web class:::role::web class:role::* -class:rails --port:22 name:WEB1.ams.example.com.
under:base parent:SITE_* environment:prod* port:22.0 port:"22" port:>=22 text_port:80 text_port:>9
on:true nothing:null has:nothing has:disks.size has:te* disks.size:1 disks.size:>100 a.b:dotted
attribute.class:gold path:"/usr/bin" path:/r\/b/ path:>/a dir:"c:\\" HELLO ams ldap "role::web" hel*
*.example.com /HEL+O/ 500 -absent:x -fact.os.family:Debian -seen:>2h -trusted.certname:x
""".split()  # noqa: SIM905
FAIL = """
class:role class:Role::web class:gold parent:base port:>22 port:2 on:1 on:True on:>0 text_port:80.0
disks:* has:disks.kind motd:hello motd:/hello/ hell size production class:"role::*" port:22*22
""".split()  # noqa: SIM905


def holds(text):
    lookup = functools.partial(entry_values, ENTRY, lambda: ["site_ams", "base"])
    return matches(parse(text), lookup)


@pytest.mark.parametrize(
    "text",
    [
        *HOLD,
        "",
        '"my key":""',
        '"say hello"',
        r'motd:"Say \"Hello\" (now)"',
        r"motd:/(x|y) .H/",
        "port:1 port:2 OR on:true",
        "NOT(port:1 OR port:2) AND ams",
        "-" * 4000 + "ams",
        "-(x OR ams " * 64 + "ams" + ")" * 64,
        "ams " * 1024,
    ],
    ids=lambda text: text[:30],
)
def test_queries_that_hold(text):
    assert holds(text)


@pytest.mark.parametrize("text", [*FAIL, '"hello say"', "port:1 (port:2 OR on:true)"])
def test_queries_that_do_not(text):
    assert not holds(text)


@pytest.mark.parametrize(
    ("text", "position", "word"),
    [
        ("a (b", 2, "never closed"),
        ("a )", 2, "cannot stand"),
        ("a OR", 4, "missing"),
        ("OR a", 0, "cannot stand"),
        ("a site: b", 7, "missing"),
        ('a:"b', 2, "quotes"),
        ("a:/(/", 2, "RE2"),
        ("a:/usr/bin", 2, "quotes"),
        ("seen:soon", 5, "age"),
        (">3", 0, "field"),
        ("a\ud800", 1, "UTF-8"),
        ("(" * 4000, 64, "limit"),
        ("a" * 4097, 4096, "limit"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_a_refusal_points_at_the_place(text, position, word):
    with pytest.raises(Malformed, match=word) as caught:
        parse(text)
    assert caught.value.extra == {"position": position}
    assert caught.value.detail.endswith("\n" + " " * min(position, 60) + "^")
