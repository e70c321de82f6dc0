"""Syncing 2,000 Puppet classes, and what checking a root edit against them costs."""

from pathlib import Path
from statistics import median

from benchmarks.harness import Rig, Row, at_most, note, require, run, timed
from tests.support import BIN

CLASSES = 2000
TRIALS = 7
_MANIFEST = """# @summary Manages {name}
# @param port
#   Where it listens.
class {name} (
  {required}
  Site::Port $port = 80,
  Array[String[1]] $servers = ['a.example.com', 'b.example.com'],
  Enum['present', 'absent'] $ensure = 'present',
  Optional[Pattern[/\\A\\/[a-z\\/]+\\z/]] $path = undef,
  Hash[String, Variant[Integer, Boolean]] $limits = {{}},
  Boolean $manage = true,
) {{
  if $manage {{
    package {{ $title: ensure => $ensure }}
    -> file {{ "/etc/${{title}}.conf": content => "port ${{port}}\\n", mode => '0644' }}
    ~> service {{ $title: ensure => running, enable => true }}
  }}
}}
"""


def write_code(rig: Rig) -> Path:
    """Every class of the fleet, and others to make up the number."""
    folder = rig.fleet.folder / "code"
    names = {row["class_id"] for row in rig.gateway.get("/class").ok()}
    names |= {"site::plain", "site::needy"}
    names |= {f"extra{number // 20}::part{number}" for number in range(CLASSES - len(names))}
    for name in names:
        module, *rest = name.split("::")
        file = folder.joinpath("modules", module, "manifests", *rest).with_suffix(".pp")
        file.parent.mkdir(parents=True, exist_ok=True)
        required = "String $user," if name == "site::needy" else ""
        file.write_text(_MANIFEST.format(name=name, required=required))
    (folder / "modules/site/types").mkdir(exist_ok=True)
    (folder / "modules/site/types/port.pp").write_text("type Site::Port = Integer[0, 65535]")
    return folder


def sync(rig: Rig) -> Row:
    folder, times = write_code(rig), []
    for name in {group.get("environment", "production") for group in rig.fleet.groups.values()}:
        command = ("code", "sync", folder, "--environment", name, "--basemodulepath", "")
        times.append(timed(run, BIN / "kvclass", *command, env={"KVCLASS_URL": rig.gateway.url})[0])
    stored = {row["classes"] for row in rig.gateway.get("/environment").ok()}
    require(stored == {CLASSES}, f"the sync stored {stored} classes")
    return at_most(f"`code sync` of {CLASSES:,} classes", max(times), 20, "s")


def cost_of_checking(rig: Rig, what: str, name: str, given: dict[str, object], warns: bool) -> Row:
    gateway = rig.gateway
    root = gateway.get("/node/base", view="declared").ok()
    edited = root | {"class": [*root["class"], name], "class_parameter": {name: given}}
    times: dict[str, list[float]] = {"true": [], "false": []}
    for _ in range(TRIALS):
        for unchecked, taken in times.items():
            seconds, reply = timed(gateway.put, "/node/base", edited, unchecked=unchecked)
            require(reply.ok()["changed"], "the root edit changed nothing")
            require(bool(reply.ok()["warning"]) == (warns and unchecked == "false"), reply.text)
            taken.append(seconds * 1000)
            gateway.put("/node/base", root, unchecked="true").ok()
    unchecked_ms, checked_ms = map(median, times.values())
    note(f"{what}: {checked_ms:.0f} ms checked, {unchecked_ms:.0f} ms unchecked")
    return at_most(f"{what}: more than unchecked", checked_ms - unchecked_ms, 50, "ms")


def measure(rig: Rig) -> list[Row]:
    rows = [sync(rig)]
    seconds, reply = timed(rig.gateway.put, "/class/site::plian/member/base")
    require(reply.json().get("hosts") == len(rig.fleet.hosts), "a wrong class was not refused")
    note(f"refusing a mistyped class on the root: {seconds * 1000:.0f} ms")
    return [
        *rows,
        cost_of_checking(
            rig, "A checked root edit", "site::needy", {"user": "a", "port": 1}, False
        ),
        cost_of_checking(rig, "One that warns of every host", "site::needy", {"port": 1}, True),
    ]
