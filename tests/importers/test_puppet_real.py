"""Import and export, end to end, against Puppet's own compiler."""

import random

import pytest

from tests.importers.puppet_compiler import compile_all
from tests.support import HARD_VALUES, exact

CLASSES = "".join(
    f"class {name}($a = undef, $b = undef, $if = undef) {{}}\n"
    for name in ("ntp", "ssh", "role::web", "role::db", "p1", "p2", "p3")
)
INCLUDES = [
    *("include ntp", "include ntp, ::ssh", "include('role::web')", "include ['ssh', ['ntp']]"),
    *("contain role::db", "require ssh", "include Class['ntp', 'ssh']", "['ssh'].include"),
    *('include "role::${role}"', "include $wanted", "include 'NTP'", "include(*$wanted)"),
    "class { 'p1': a => VALUE, if => VALUE }",
    "class { default: a => 1, b => 2; 'p2': b => VALUE; ['p3']: * => {'a' => VALUE}; }",
]
VALUES = [
    *(
        "0644",
        "0x1F",
        "-7",
        "1.50",
        "2e3",
        "true",
        "ldap-auth",
        "[]",
        "{}",
        "[1, [undef], {a => b},]",
    ),
    *(r"'a\'b\\c\n$x'", r'"\t\s\$x \"\q \u00e9\u{1F600} \\u0041 $ #"', '"one \\\n two"'),
    *('"$role-${role}.${::role}${$role}"', '"${wanted[0]} ${wanted} ${ports}"', "$ports['web']"),
    *("\"${ports['web']} ${\"in${role}\"} ${-1.5} ${ports['none']}\"", "$wanted[-1]", "2 * 3"),
    *("$wanted + ['x']", "$ports + {'db' => 1}", "'52:54:00:21:43:05'", "'::1'", "/* c */ 'é'"),
    "@(END)\n  raw \\n $role\n   more\n  | END\n",
    '@("END"/L$t)\n    ${role} \\$x\\t\\n \\\n    joined\n    |- END\n',
    "[@(A), @(B:text/)]\n a\n A\n b\\u0041\n -B\n",
]
REGEXES = [
    *(r"^web\d+", r"^web1", r"\.ams\.", r"^(db|lb)\d{,1}\.", r"^WEB", r"(?i)^DB2", r"test\Z"),
    *(r"^[[:alpha:]]+3", r"^\h\h1", r"^web2|^lb", r"^[^A-Z]b1\.f", r"^d", r"^webs?3"),
]
HOSTS = [
    f"{role}{number}{domain}"
    for role in ("web", "db", "lb")
    for number in (1, 2, 3)
    for domain in ("", ".ams.test", ".fra.example")
]


def generate(seed, folder):
    chance = random.Random(seed)

    def body(number):
        lines = ["$role = 'db'"] * chance.randint(0, 1) + [f"$definition = {number}"]
        lines += [f"$v{index} = VALUE" for index in range(4)] + chance.sample(INCLUDES, 3)
        first, *rest = " # a comment\n".join(lines).split("VALUE")
        return first + "".join(chance.choice(VALUES) + piece for piece in rest)

    names = [chance.choice((name, f"'{name.upper()}'", f'"{name}"')) for name in HOSTS]
    headings = chance.sample(names, 8) + [f"/{it}/" for it in chance.sample(REGEXES, 6)]
    headings += ["default"] * (seed % 2)
    chance.shuffle(headings)
    files = {"a.pp": CLASSES, "a/b.pp": "", "site.pp": ""}
    while headings:
        listed = [headings.pop() for _ in range(min(len(headings), chance.choice((1, 1, 3))))]
        files[chance.choice(list(files))] += (
            f"node {', '.join(listed)} {{\n{body(len(headings))}\n}}\n"
        )
    files["site.pp"] += "$role = 'web'\n$wanted = ['ntp', 'ssh']\n$ports = {'web' => 80}\n"
    return write(folder, files)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def answers(gateway, names):
    replies = {name: gateway.get(f"/enc/{name}", format="json") for name in names}
    return {name: None if it.status == 404 else it.ok() for name, it in replies.items()}


def assert_same(found, wanted):
    for name in wanted:
        assert exact(found[name]) == exact(wanted[name]), name


def succeed(gateway, *arguments):
    result = gateway.run("kvclass", *arguments)
    assert result.returncode == 0, result.stderr
    return result


def empty(gateway):
    names = gateway.get("/search", q="", kind="all", view="names").ok()
    gateway.load(*({"node_id": name, "delete": True} for name in names))


SEEDS = range(4)
ASKED = [*HOSTS, "WEB2.AMS.TEST", "other.example"]


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sites")
    paths = [generate(seed, folder / str(seed)) for seed in SEEDS]
    return list(
        zip(paths, compile_all(folder / "puppet", [(it, ASKED) for it in paths]), strict=True)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_every_host_gets_what_puppet_gives_it(gateway, sites, seed):
    path, real = sites[seed]
    succeed(gateway, "import", path)
    found = answers(gateway, ASKED)
    for answer in filter(None, found.values()):
        assert answer["parameters"].pop("kvclass_tags") == []
    assert_same(found, real)
    before = gateway.get("/node").headers["X-Kvclass-Revision"]
    succeed(gateway, "import", path)
    assert gateway.get("/node").headers["X-Kvclass-Revision"] == before


def test_an_export_is_data_to_puppet_and_imports_to_the_same_hosts(gateway, sites, tmp_path):
    texts = ["'; fail('x') #", "\\", "\\'", '${fail("x")}\n', '\\u0024{x}\\\n"', "@(E)", "\0\r\x85"]
    numbers = [-(2**63), 2**63 - 1, 1e300, 1e-7, -0.5, 1.0]
    hard = {"texts": texts, "keys": dict.fromkeys(texts, 1), "numbers": numbers, "no": None}
    succeed(gateway, "import", sites[0][0])
    gateway.load(
        {"node_id": "base", "kind": "group", "class": ["ssh", "p1", "ldap-auth", "x'}fail()"]},
        {"class_id": "legacy", "puppet": False},
        {
            "node_id": "hard.test",
            "parent": "base",
            "class": ["legacy", "p2"],
            "attribute": {**hard, "cases": HARD_VALUES},
            "class_parameter": {"p1": {"a": texts}, "p2": {"if": hard}},
        },
        {"node_id": "o'dd{$x}.example", "parent": "base"},
    )
    names = [*ASKED, "hard.test", "o'dd{$x}.example"]
    before = answers(gateway, names)
    entry = gateway.get("/node/hard.test").ok()
    folder = write(tmp_path / "manifests", {"classes.pp": CLASSES})
    succeed(gateway, "export", "-o", folder / "site.pp")
    assert_same(compile_all(tmp_path / "puppet", [(folder, names)])[0], before)

    empty(gateway)
    succeed(gateway, "import", folder / "site.pp")
    assert_same(answers(gateway, names), before)
    assert gateway.get("/node/hard.test").ok()["class"] == entry["class"]


def test_an_export_says_what_it_leaves_out(gateway):
    gateway.load(
        {"node_id": "linux", "kind": "group", "match": "fact.kernel:Linux", "class": ["ntp"]},
        {"node_id": "a.test", "environment": "staging", "attribute": {"x = fail()": 1, "ok": 2}},
    )
    gateway.put("/node/silent.test/facts", {"kernel": "windows"}).ok()
    result = succeed(gateway, "export", "--format", "puppet")
    assert result.stdout.startswith(
        "node 'a.test' {\n  $ok = 2\n  $kvclass_tags = []\n}\n\nnode default {\n  fail("
    )
    for left_out in ("'linux'", "'staging'", "'x = fail()'"):
        assert left_out in result.stderr
