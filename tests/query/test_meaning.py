"""A query means what it looks like, or draws an error or a warning."""

import contextlib
import json
import random
import re
import string

import pytest

from kvclass.client import Client
from kvclass.errors import Malformed
from kvclass.query.evaluate import matches
from kvclass.query.format_1 import respelled
from kvclass.query.parser import parse
from tests.checks import group, problem
from tests.jobs.by_http import define

HOSTS = {
    "alpha": ("ams", "prod", 22, "ntp", "base", "production"),
    "bravo": ("ams", "staging", 2222, "profile::base", "base", "testing"),
    "charlie": ("fra", "prod", 80, "ntp", "edge", "production"),
    "delta": ("lon", "staging", 22, "nginx", "edge", "testing"),
}
COLUMNS = ("site", "tier", "port", "class", "parent", "environment")
FACTS = {
    "alpha": {"release": "11.9", "kernel": "5.10.0-21-amd64", "ip": "10.1.2.3"},
    "bravo": {"release": "11.10", "kernel": "5.9.16", "ip": "11.0.0.1"},
    "charlie": {"release": "12.1", "kernel": "4.19.0", "ip": ["fd00::1", "10.0.0.0/8"]},
    "delta": {"release": "8.5.2111", "kernel": "6.1", "ip": "10.0.0.0/7"},
}
EVERYONE = set(HOSTS)


@pytest.fixture
def ask(gateway):
    """Gives the hosts that a query finds, and its warnings or its error."""
    gateway.load(group("base"), group("edge"), group("empty"), {"class_id": "unused"})
    for name, (site, tier, port, class_id, parent, environment) in HOSTS.items():
        attribute = {"site": site, "tier": tier, "port": port, "disk": {"kind": tier}}
        attribute["owner"] = "Jansen,Maria" if name == "alpha" else "ops"
        node = {"attribute": attribute, "class": [class_id], "environment": environment}
        gateway.put(f"/node/{name}", {**node, "parent": parent}).ok()
        gateway.put(f"/node/{name}/facts", {**FACTS[name], "zone": site}).ok()

    def ask(query):
        reply = gateway.get("/search", q=query, view="names")
        if reply.status != 200:
            return None, problem(reply, 400)["detail"].splitlines()[0]
        return set(reply.json()), " ".join(reply.headers.get_all("X-Kvclass-Warning", []))

    return ask


@pytest.mark.parametrize(
    ("query", "right"),
    [
        ("site!=ams", "-site:ams"),
        ("site=ams", "site:ams"),
        ("site:!=ams", "-site:ams"),
        ("ssh_port>22", "ssh_port:>22"),
        ("class=role::web", "class:role::web"),
        ("a and b", "AND"),
        ("site in (ams, fra)", "FIELD:ONE,OTHER"),
        ("site:'ams'", 'site:"ams"'),
        ("profile::base14", "class:profile::base14"),
        ("!site:ams", "-site:ams"),
        ("web1,web2", "web1 OR web2"),
        ("10.0.0.0/8", "fact.ipaddress:10.0.0.0/8"),
    ],
)
def test_a_foreign_spelling_is_refused_with_the_right_one(query, right):
    with pytest.raises(Malformed) as caught:
        parse(query)
    assert right in caught.value.detail.splitlines()[0]


def test_lists_versions_and_networks(ask):
    expected = {
        "site:ams,fra": "alpha bravo charlie",
        'site:"lon","fra"': "charlie delta",
        "name:ALPHA,d*": "alpha delta",
        "owner:Jansen,Maria": "alpha",
        "fact.release:>=v11.10": "bravo charlie",
        "fact.release:>11.10e0": "alpha charlie",
        "fact.release:>=8": "alpha bravo charlie delta",
        "fact.release:<11.9.1": "alpha delta",
        "fact.kernel:>5.9": "alpha bravo delta",
        "fact.kernel:>5.10.0-9": "alpha delta",
        "fact.ip:10.0.0.0/8": "alpha charlie",
        "fact.ip:fd00::/8": "charlie",
        'fact.ip:"10.0.0.0/8"': "charlie",
        # These find nothing, and are no mistakes.
        "class:unused OR under:empty OR site:tokyo OR port:23 OR name:tmp* OR and": "",
    }
    for query, hosts in expected.items():
        assert ask(query) == (set(hosts.split()), ""), query


def test_a_doubtful_query_warns_and_is_refused_by_a_write(ask, gateway):
    define(gateway, "dns", when="name:*").ok()
    for query, words in {
        "-class:ntpp": "did you mean 'ntp'",
        "-under:bsae": "did you mean 'base'",
        "-parent:bsae": "did you mean 'base'",
        "-has:teir": "did you mean 'tier'",
        "-environment:prodution": "did you mean 'production'",
        "-site.x:prod": "did you mean 'site'",
        "-disk.knid:prod": "did you mean 'disk.kind'",
        "-name:alpah": "did you mean 'alpha'",
        "-site:AMS": "did you mean 'ams'",
        "-class:prfile::*": "matches nothing",
        "-fact.ip:10.0.0.1/8": "network",
        "fact.release:>11.10": ">v11.10 for versions, or fact.release:>11.10e0 for decimals",
    }.items():
        assert words in ask(query)[1], query
        problem(gateway.post("/class/new", q=query), 422, words)
        problem(gateway.post("/queue/dns/run", {"q": query}), 422, words)


def test_the_warning_reaches_every_place_that_takes_a_query(ask, gateway):
    query, words = "-class:ntpp", "did you mean 'ntp'"
    assert words in gateway.get("/report?by=site", q=query).headers["X-Kvclass-Warning"]
    for path in ("/inventory/ansible", "/inventory/prometheus"):  # Their readers show no warning.
        refused = gateway.get(path, q=query)
        assert refused.status == 422
        assert words in refused.json()["detail"]
    for arguments in (
        ("search", query),
        ("report", "--by", "site", query),
        ("report", "save", "r", "--by", "site", query),
        ("report", "run", "r"),
        ("node", "delete", "--yes", "--search", query),
    ):
        assert words in gateway.run("kvclass", *arguments).stderr, arguments
    assert words in gateway.request("HEAD", "/watch", q=query).headers["X-Kvclass-Warning"]
    with contextlib.closing(Client(gateway.url).watch(q=query)) as events:
        assert words in next(events).data["warning"][0]
    assert ask("")[0] == EVERYONE
    result = gateway.run("kvclass-terraform", "external", input=json.dumps({"q": query}))
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr


def test_rules_and_queues_warn_when_they_are_saved(ask, gateway):
    def warnings(match):
        return gateway.put("/node/new", group("new", match=match)).ok()["warning"]

    assert ">v11.10" in warnings("fact.release:>11.10")[0]
    assert "did you mean 'ams'" in warnings("-fact.zone:amss")[0]
    assert warnings("fact.release:>v11.10 OR name:future") == []
    assert gateway.get("/search", q="parent:new", view="names").ok() == ["charlie"]
    problem(gateway.put("/node/new", group("new", match="fact.zone!=ams")), 400, "-fact.zone:ams")
    assert "did you mean 'ntp'" in define(gateway, "dns", when="-class:ntpp").ok()["warning"][0]
    problem(gateway.post("/queue/dns/run"), 422, "did you mean 'ntp'")


def having(column, test):
    return {name for name, row in HOSTS.items() if test(row[COLUMNS.index(column)])}


def mistyped(rng):
    """A term with a slip in one name, and the hosts that were meant."""
    name = rng.choice(list(HOSTS))
    column = rng.choice([column for column in COLUMNS if column != "port"])
    value = HOSTS[name][COLUMNS.index(column)]
    aliases = {"site": "fact.zone", "tier": "disk.kind", "parent": "under"}
    field = rng.choice([column, aliases.get(column, column)])
    term, meant = rng.choice(
        [(f"{field}:{value}", having(column, value.__eq__))] * 4
        + [(f"name:{name}", {name}), (f"has:{rng.choice(['site', 'disk.kind'])}", EVERYONE)]
    )
    place = rng.choice([place for place, sign in enumerate(term) if sign.isalpha()])
    here, letter = term[place], rng.choice(string.ascii_lowercase)
    slipped = [
        term[:place] + put + term[place + 1 :] for put in ("", letter, here + letter, here.upper())
    ]
    if term[place + 1 : place + 2].isalpha():
        slipped.append(term[:place] + term[place + 1] + here + term[place + 2 :])
    return rng.choice(slipped), meant


def foreign(rng):
    """A condition as SQL, Lucene or a shell has it, and the hosts that it looks like."""
    column = rng.choice(["site", "tier", "class", "parent", "environment"])
    a, b = rng.sample(sorted({row[COLUMNS.index(column)] for row in HOSTS.values()}), 2)
    n = rng.choice([22, 80])
    one, either = having(column, a.__eq__), having(column, {a, b}.__contains__)
    above, prod = having("port", n.__lt__), having("tier", "prod".__eq__)
    spellings, meant = rng.choice(
        [
            ("F=A|F==A|F = A|F='A'|F=\"A\"|F:'A'|F:=A|F:==A|+F:A|F -eq A|F eq A|F is A|F:A;", one),
            (
                "F:A~|F:A^2|F=~A|F~A|F:~A|F:^A$|F:(A)|F:`A`|F: A|F :A|'F:A'|F::A|F:\u201cA\u201d",
                one,
            ),
            ("F:P?|F:P%|F:P_|F LIKE 'P%'|F like P%|F:P[a-z]|F:P.*|F:P.|P?", one),
            (
                "F!=A|F != A|F<>A|F <> A|F:!A|F:!=A|F:<>A|!F:A|! F:A|not F:A|F!:A|F!~A",
                EVERYONE - one,
            ),
            ("F -ne A|-not F:A|F is not A|F NOT IN (A)|F not in (A)|F:-A|NOT F=A", EVERYONE - one),
            ("F:A,B|F:A, B|F:{A,B}|F:[A,B]|F:(A OR B)|F IN (A, B)|F in ('A','B')|F:A;B", either),
            ("F:A¦B|F:A or F:B|F:A ¦¦ F:B|F:A¦¦F:B|F:A -o F:B|F:A Or F:B|F:A/B|F:A+B", either),
            ("F:A and tier:prod|F:A && tier:prod|F:A&&tier:prod|F:A&tier:prod", one & prod),
            ("F:A -a tier:prod|F:A +tier:prod|F:A, tier:prod|F:A,tier:prod", one & prod),
            (
                "port>#|port > #|port -gt #|port gt #|port:{# TO *}|port:> #|port:>>#|port:>'#'",
                above,
            ),
            (
                "port<=#|port:=<#|port:[0 TO #]|port:0..#|port:0-#|port BETWEEN 0 AND #",
                EVERYONE - above,
            ),
            ("F IS NOT NULL|F is not null|_exists_:F|F:*|-F:NULL|F!=null", EVERYONE),
        ]
    )
    signs = {"F": column, "A": a, "B": b, "P": a[:-1], "#": str(n)}
    text = rng.choice(spellings.split("|")).replace("¦", "|")
    return re.sub(r"\b[FAB]\b|(?<=_:)F|\bP|#", lambda found: signs[found[0]], text), meant


@pytest.mark.parametrize("mistake", [mistyped, foreign])
def test_one_mistake_never_selects_other_hosts_in_silence(ask, mistake):
    rng, silent, wrong = random.Random(12), 0, set()
    staging = having("tier", "staging".__eq__)
    for _ in range(1500):
        term, meant = mistake(rng)
        query, expected = rng.choice(
            [
                (term, meant),
                (f"-({term})", EVERYONE - meant),
                (f"tier:staging ({term})", staging & meant),
                (f"NOT ({term}) OR tier:staging", EVERYONE - meant | staging),
            ]
        )
        found, said = ask(query)
        silent += not said
        if not said and found != expected:
            wrong.add(query)
    assert wrong == set()
    assert silent > 10  # Warning about everything would pass too.


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('site:ams -(class:a::* OR name:"a","b") seen:>2h /a,b/ t:>2024-01 n:>-5', None),
        ("site!=ams and x", '"site!=ams" "and" x'),
        ("a:>22 a:<=1.5 a:>1.2.3 a:>v1", 'a:>22e0 a:<=1.5e0 a:>"1.2.3" a:>"v1"'),
        ("a=b:c,d -ip:10.0.0.0/8", '"a=b":"c,d" -ip:"10.0.0.0/8"'),
        ("name:A.,*.", r"name:/(?s)^a\.,.*$/"),
    ],
)
def test_an_old_query_is_respelled_only_where_it_must_be(old, new):
    assert respelled(old) == (new or old)
    assert respelled(respelled(old)) == respelled(old)
    parse(respelled(old))


def test_a_decimal_bound_stays_exact():
    assert matches(parse(respelled(f"n:>={2**60 + 1}")), lambda _: [2**60 + 1])
    assert not matches(parse(respelled(f"n:>={2**60 + 1}")), lambda _: [2**60])
