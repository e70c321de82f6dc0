"""A fleet unlike the reference one, with a past, and the `$names` that sample calls use."""

import contextlib
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import fact_sets, facts, runs
from benchmarks.harness import Connection, Fleet, Rig, note, require, rig, timed
from tests.access.office import holder
from tests.jobs import by_http
from tests.jobs.support import write_queue
from tests.pe import support as pe
from tests.webhooks.receiver import Receiver

Document = dict[str, Any]

RULES = 500
MOST_REVISIONS = 20_000
DEEPEST = 30
CLASSES = [f"module{n // 10}::part{n % 10}" for n in range(1500)]
KEYS = [f"setting_{n}" for n in range(400)]
_HANDLER = "def handle(entry):\n    pass\n"


def _declared(chance: random.Random, name: str, parents: list[str]) -> Document:
    values = [chance.randrange(100), f"text {chance.randrange(10**4)}", [name, 1], {"of": name}]
    attributes = {key: chance.choice(values) for key in chance.sample(KEYS, 2)}
    classes = [chance.choice(CLASSES)]
    return {"node_id": name, "parent": parents, "class": classes, "attribute": attributes}


def _groups(chance: random.Random, count: int) -> Iterator[Document]:
    root = {"class": ["everywhere"], "attribute": {"ntp": "ntp1", "password": "hunter2"}}
    yield {"node_id": "base", "environment": "production", **root}
    depths = {"base": 0}
    for number in range(count):
        parent = chance.choice(list(depths)[-8:] if chance.random() < 0.8 else list(depths))
        parent = parent if depths[parent] < DEEPEST else "base"
        depths[name := f"unit{number}"] = depths[parent] + 1
        cancel = {"cancel": ["everywhere"]} if number % 200 == 99 else {}
        yield _declared(chance, name, [parent]) | cancel


def _rules(chance: random.Random) -> Iterator[Document]:
    for number in range(RULES):
        match = (
            rf"name:/^[a-z]+\d*{number:03}\./",
            f"fact.networking.ip:10.100.{number // 4}.0/25",
            f"fact.os.family:{chance.choice(['Debian', 'RedHat'])} name:*.dc{number % 40}.*",
            f"fact.networking.mac:/^{number // 2:02x}/ -fact.os.family:Suse",
        )[number % 4]
        yield _declared(chance, f"rule{number}", []) | {"kind": "group", "match": match}


def make_fleet(hosts: int, chance: random.Random, folder: Path) -> Fleet:
    """Deep trees, and hosts that each have their own parents and an attribute name of their own."""
    groups = {it["node_id"]: it | {"kind": "group"} for it in _groups(chance, 100 + hosts // 20)}
    fleet, parents = Fleet(folder, folder / "fleet.jsonl", {}, groups), list(groups)
    for number in range(hosts):
        site = f"dc{chance.randrange(40)}"
        name = f"{chance.choice(['web', 'db', 'mq', 'edge'])}{number}.{site}.example.com"
        host = fleet.hosts[name] = _declared(chance, name, chance.sample(parents, 2))
        host["attribute"] |= {"site": site, "rack": chance.randrange(200), f"disk_{number}": "ssd"}
    documents = [*groups.values(), *fleet.hosts.values()]
    fleet.file.write_text("".join(json.dumps(it) + "\n" for it in documents))
    return fleet


def _fill_history(rig: Rig, chance: random.Random) -> None:
    """Most writes edit a host, and one in a hundred a group."""
    hosts, groups = list(rig.fleet.hosts), list(rig.fleet.groups)
    with contextlib.closing(Connection(rig.gateway.port)) as connection:
        for number in range(min(MOST_REVISIONS, 2 * len(hosts) // 3)):
            node = chance.choice(hosts if number % 100 else groups)
            path = f"/node/{node}/attribute/{chance.choice(KEYS)}"
            require(connection.ask("PUT", path, b"%d" % number).status == 200, f"{path} failed")


class Site:
    """Each attribute is a `$name`. A property does its work before the call's clock starts."""

    def __init__(self, rig: Rig, chance: random.Random, receiver: str) -> None:
        self.rig, self.folder, self.receiver = rig, rig.fleet.folder, receiver
        self.admin = holder(rig.gateway, "admin", "admin")
        self.token = self.admin.secret
        self._colleague = holder(self.admin, "colleague", "admin")
        hosts = chance.sample(list(rig.fleet.hosts), len(rig.fleet.hosts))
        self.host, self.other = hosts[0], hosts[-1]
        self.tenth = json.dumps(tenth := hosts[: len(hosts) // 10])
        edited = [rig.fleet.hosts[name] | {"description": "edited"} for name in tenth]
        self.documents = json.dumps(edited)
        template = fact_sets.Template(fact_sets.models()[1][0])
        self.facts = template.body(self.host, 0, chance).decode()
        classes = ["everywhere", *CLASSES, *(f"new{n}" for n in range(10))]
        self.code = json.dumps({"class": {name: {} for name in classes}})
        self.pe_root, self.pe_root_id, self.pe_id = json.dumps(pe.ROOT), pe.ROOT["id"], pe.uid(1)
        self.pe_group = json.dumps(pe.group(1, rule=pe.IS_DEBIAN, variables={"pe": 1}))
        self.past = self.revision * 3 // 4
        self.change = self.job = self.lease = ""
        self.sha256 = by_http.sha256(b"1")
        self.admin.put("/environment/production", raw=self.code).ok()
        self.admin.put("/attribute/password", {"sensitive": True}).ok()
        by_http.define(self.admin, "dns", when="name:db*", on=[], retries=0).ok()
        self.manifest = self.admin.get("/queue/dns").ok()["manifest"]
        for number, host in enumerate(tenth[:300]):
            wait = ({"propose": "true"}, {"until": "7d"}, {"start": "7d"})[number % 3]
            self.admin.put(f"/node/{host}/attribute/waits", number, **wait).ok()
        files = {"tenth": "\n".join(tenth), "edited.json": self.documents, "empty.json": "{}"}
        files |= {"cmdb/queue.yaml": "when: name:*\non: []", "cmdb/10-run.py": _HANDLER}
        write_queue(self.folder, files)

    def _store_change(self, **options: str) -> str:
        path = f"/node/base/attribute/changed_at_{self.revision}"
        self.change = self._colleague.put(path, 1, **options).ok()["change_id"]
        return self.change

    @property
    def revision(self) -> int:
        return int(self.admin.get("/whoami").headers["X-Kvclass-Revision"])

    @property
    def proposal(self) -> str:
        """A new one, to edit the root. From here on it is `$change`."""
        return self._store_change(propose="true")

    @property
    def rollout(self) -> str:
        """A new one, of the root. From here on it is `$change`."""
        return self._store_change(stages="1%,50%")

    @property
    def running_job(self) -> str:
        """From here on it is `$job`, held by `$lease`."""
        (job,) = by_http.claim(self.admin, count=1, queue=["dns"])
        self.job, self.lease = job["job_id"], job["lease"]
        return self.job

    @property
    def failed_job(self) -> str:
        job = {"job_id": self.running_job, "lease": self.lease}
        by_http.report(self.admin, by_http.passed(job) | {"status": "FAILED"})
        return self.job


@contextlib.contextmanager
def site(hosts: int, seed: int, folder: Path) -> Iterator[Site]:
    chance = random.Random(seed)
    with rig(make_fleet(hosts, chance, folder)) as it, contextlib.closing(Receiver()) as receiver:
        note(f"import: {it.import_seconds:.1f} s")
        names, (origin, models) = list(it.fleet.hosts), fact_sets.models()
        it.redis.client.config_set("appendfsync", "no")
        for step, action in {
            f"facts from {origin}": lambda: facts.upload(it, names, models, seed),
            f"{RULES} rules": lambda: it.gateway.load(*_rules(chance)),
            "history": lambda: _fill_history(it, chance),
            "runs": lambda: (runs.post(it, names), runs.post(it, names[::20], **runs.FAILURE)),
        }.items():
            note(f"{step}: {timed(action)[0]:.1f} s")
        ready = Site(it, chance, receiver.url)
        it.redis.client.config_set("appendfsync", "always")
        yield ready
