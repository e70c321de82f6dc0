"""What a lookup costs Puppet: by kvclass-enc, with facts and a certificate, and by the terminus."""

import json
import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.fact_sets import Template, synthetic
from benchmarks.harness import Rig, Row, durable_gateway, require, run, timed
from tests.support import BIN

RUNS = 40
FACTS_BYTES = 15_000
_RULES = {"by_facts": "fact.os.family:Debian", "by_trusted": "trusted.extensions.pp_role:db"}
# Each case with a class that shows it to be at work.
_CASES = {
    "": "profile::base",
    " with 15 kB of facts": "by_facts",
    " with those and a certificate": "by_trusted",
}


def measure(rig: Rig) -> Iterator[Row]:
    """On a copy of the fleet, since facts from Puppet would hide those that other sections send."""
    folder, chance = rig.fleet.folder / "puppet", random.Random(1)
    facts, signed = folder / "server_data/facts", folder / "signed"
    for each in (facts, signed):
        each.mkdir(parents=True)
    template = Template(synthetic("Debian", "6.1.0-18"))
    with durable_gateway() as (_, gateway):
        env = {"KVCLASS_URL": gateway.url, "KVCLASS_CACHE_DIR": str(folder / "cache")}
        run(BIN / "kvclass", "import", rig.fleet.file, env=env)
        for name, rule in _RULES.items():
            gateway.put(f"/node/{name}", {"kind": "group", "match": rule, "class": [name]}).ok()
        program = BIN / "kvclass-enc", "--vardir", folder, "--cadir", folder
        for case, shown in _CASES.items():
            ours, bare = [], []
            for number, host in enumerate(list(rig.fleet.hosts)[:RUNS]):
                if case:
                    values = json.loads(template.body(host, number, chance))
                    (facts / f"{host}.json").write_text(_cache_file(host, values, chance))
                if shown == "by_trusted":
                    _sign(host, str(signed / f"{host}.pem"))
                seconds, output = timed(run, *program, host, env=env)
                require(shown.encode() in output, f"kvclass-enc did not give {host} {shown}")
                ours.append(seconds * 1000)
                bare.append(timed(run, sys.executable, "-c", "pass", env=env)[0] * 1000)
            ratio = median(ours) / median(bare)
            figure = f"{ratio:.2f} times ({median(ours):.1f} ms against {median(bare):.1f} ms)"
            yield Row(
                f"kvclass-enc{case}, against python -c pass", "at most 3 times", figure, ratio <= 3
            )
        yield _terminus(rig, folder, gateway.url)


def _terminus(rig: Rig, folder: Path, url: str) -> Row:
    """Both inside Puppet, with the facts that the cases above have left, and a warm cache."""
    require(shutil.which("puppet"), "the terminus is measured in Puppet: apt install puppet-agent")
    run(BIN / "kvclass", "puppet", "install", folder / "code/modules")
    groups = rig.fleet.groups.values()
    for name in {"production", *(group.get("environment", "production") for group in groups)}:
        (folder / "code/environments" / name).mkdir(parents=True)
    (folder / "kvclass.yaml").write_text(json.dumps({"url": url}))
    program = f"{BIN}/kvclass-enc --url {url} --cache-dir {folder}/cache"
    program += f" --vardir {folder} --cadir {folder}/code"  # Neither sends trusted facts.
    command = ["ruby", Path(__file__).with_name("terminus.rb"), "--external_nodes", program]
    command += ["--confdir", folder, "--vardir", folder / "var", "--codedir", folder / "code"]
    files = [str(path) for path in (folder / "server_data/facts").iterdir()]
    lines = subprocess.check_output(command, input="\n".join(files * 2), text=True).splitlines()
    times: dict[str, list[float]] = {"exec": [], "kvclass": []}
    for terminus, seconds, classes in map(json.loads, lines[len(lines) // 2 :]):
        require("by_facts" in classes, f"the terminus {terminus} did not classify by facts")
        times[terminus].append(seconds * 1000)
    theirs, ours = map(median, times.values())
    figure = f"{theirs / ours:.1f} times ({ours:.1f} ms against {theirs:.1f} ms)"
    measure = "Classifying inside Puppet: the terminus against kvclass-enc"
    return Row(measure, "5 times faster", figure, theirs >= 5 * ours)


def _cache_file(host: str, values: dict[str, object], chance: random.Random) -> str:
    missing = FACTS_BYTES - len(json.dumps(values))
    values["filler"] = chance.randbytes(max(0, missing // 2)).hex()
    return json.dumps({"name": host, "values": values})


def _sign(host: str, path: str) -> None:
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={host}"]
    role = "1.3.6.1.4.1.34380.1.1.13=ASN1:UTF8String:db"
    run("openssl", *request, "-addext", role, "-keyout", f"{path}.key", "-out", path)
