"""Every host gets what the real reclass gives it."""

import json
import os
import random
import subprocess
from pathlib import Path

import pytest
import yaml

from kvclass.importers import reclass
from kvclass.importers.reading import Request
from tests.importers.support import sample
from tests.support import exact, python_for_reclass, require_found, require_program

# One start serves many inventories. Each node is asked on its own, as `reclass --nodeinfo` does.
ASK_RECLASS = """
import json, os, sys, yaml
from reclass import get_storage
from reclass.core import Core
from reclass.errors import ReclassException
from reclass.settings import Settings

def answer(base):
    path = base + "/reclass-config.yml"
    config = yaml.safe_load(open(path)) if os.path.exists(path) else {}
    composed = config.get("compose_node_name", False)
    storage = get_storage("yaml_fs", base + "/nodes", base + "/classes", composed)
    core = Core(storage, config.get("class_mappings"), Settings(config))
    try:
        return {name: core.nodeinfo(name) for name in storage.enumerate_nodes()}
    except ReclassException:
        return None

json.dump([answer(base) for base in sys.argv[1:]], sys.stdout)
"""


def real_answers(*folders):
    """By host, for each inventory; None for one that reclass refuses."""
    python = require_found("python3.9", python_for_reclass())
    libraries = Path(require_program("reclass")).resolve().parents[1] / "lib/python3/dist-packages"
    done = subprocess.run(
        [python, "-B", "-c", ASK_RECLASS, *folders],
        env={**os.environ, "PYTHONPATH": str(libraries)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return [
        nodes
        and {
            name: exact([sorted(it["applications"]), it["parameters"], it["environment"]])
            for name, it in nodes.items()
        }
        for nodes in json.loads(done.stdout)
    ]


def comparable(entry):
    return exact([entry["class"], entry["attribute"], entry.get("environment", "base")])


SCALARS = [1, 2.5, True, None, "", "no", "é", "a\\b", "$", "}"]
TEXTS = [
    *("${word}", "${number}", "<${word}|${number}>", "${table:${word}}", "${table:x} \t${flag}"),
    *(r"\${word}", r"\\${word}", r"\\\${word}", r"\$[q]", r"${word}\\}", r"a\b ${word} $ {"),
    *(" ${word} ", "${rows:0:id}", "${_reclass_:name:short}", "${rows}!", r"${odd\}key}"),
]
COMMON = {
    "word": "x",
    "number": 7,
    "flag": False,
    "table": {"x": 1, "y": "two"},
    "rows": [{"id": 1}],
    "odd}key": 3,
    "some_list": [0],
    "some_map": {"s1": "${word}", "l1": [9], "m1": {"s2": 0}},
}
FLAGS = [
    *("allow_scalar_over_dict", "allow_scalar_over_list", "allow_list_over_scalar"),
    *("allow_dict_over_scalar", "allow_none_override", "compose_node_name"),
    *("strict_constant_parameters", "ignore_overwritten_missing_references"),
    *("class_mappings_match_path", "ignore_class_notfound"),
]


class Generator:
    """A key's first letter gives its kind, but for `slips`: the chance of something unsound."""

    def __init__(self, seed, slips):
        self.chance = random.Random(seed)
        self.slips = slips

    def slip(self):
        return self.chance.random() < self.slips

    def value(self, kind, depth):
        pick = self.chance.choice
        if self.slip():
            return pick([None, 1, [1], {"s1": 1}, "${nowhere}", "${s1}", "${s2}"])
        if kind == "s":
            return pick(pick([SCALARS, TEXTS]))
        if self.chance.random() < 0.2:
            return "${some_list}" if kind == "l" else "${some_map}"
        if kind == "m":
            return self.mapping(depth + 1)
        return [self.value(pick("ssm"), 2) for _ in range(pick([0, 1, 2]))]

    def mapping(self, depth):
        keys = ["s1", "s2", "l1", "l2", "m1", "m2"][: 6 if depth < 2 else 3]
        return {
            ("=" if self.slip() else self.chance.choice(["", "", "", "~"])) + key: self.value(
                key[0], depth
            )
            for key in self.chance.sample(keys, self.chance.randint(0, 3))
        }

    def entity(self, known, first=()):
        chance = self.chance
        classes = [*first, *chance.sample(known, min(len(known), chance.randint(0, 3)))]
        applications = [chance.choice(["", "", "~"]) + chance.choice("abcd") for _ in range(3)]
        return {
            "classes": classes + ["absent"] * self.slip(),
            "applications": applications,
            "parameters": self.mapping(0) | chance.choice([{}, {}, {"word": "y"}]),
            **chance.choice([{}, {"environment": chance.choice(["dev", "prod"])}]),
        }

    def write(self, folder, hosts):
        chance = self.chance
        files = {
            "classes/common.yml": {"parameters": COMMON | {"choice": "c0"}},
            "classes/chosen.yml": {"classes": ["app.${choice}"]},
        }
        known = []
        for number in range(7):
            names = [chance.choice([it, it.removeprefix("app"), f"..{it}"]) for it in known]
            suffix = chance.choice([".yml", ".yaml", "/init.yml"])
            files[f"classes/app/c{number}{suffix}"] = self.entity(names)
            known.append(f"app.c{number}")
        for number in range(hosts):
            node = self.entity([*known, "chosen"], ["common"])
            files[f"nodes/{chance.choice(['', 'east/', '_hid/'])}h{number}.test.yml"] = node
        if chance.random() < 0.6:
            files["reclass-config.yml"] = {
                **{flag: chance.random() < 0.5 for flag in FLAGS},
                "class_mappings": ["h0* app.c1", r"/h([12])\.test$/ app.c\\1"],
                "default_environment": "staging",
            }
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(yaml.safe_dump(content, sort_keys=False))
        return folder


def test_generated_inventories_give_the_same_answers_and_refusals(tmp_path):
    seeds = range(60)
    folders = [Generator(seed, seed % 3 * 0.03).write(tmp_path / str(seed), 3) for seed in seeds]
    answers = real_answers(*folders)
    for folder, real in zip(folders, answers, strict=True):
        site = reclass.read(Request((folder,)))
        ours = {name: comparable(entry) for name, entry in site.expected.items()}
        assert (None if site.errors else ours) == real, (folder, site.errors)
    assert 0 < answers.count(None) < len(seeds) / 2


@pytest.mark.parametrize("which", ["sample", 1, 2])
def test_an_import_resolves_as_reclass_does_and_is_stable(gateway, tmp_path, which):
    if which == "sample":
        folder = sample("reclass-examples")
    else:
        folder = Generator(which, 0).write(tmp_path, 20)
    [real] = real_answers(folder)
    done = gateway.run("kvclass", "import", folder)
    assert done.returncode == 0, done.stderr
    assert {name: comparable(gateway.get(f"/node/{name}").ok()) for name in real} == real

    revision = gateway.get("/node").headers["X-Kvclass-Revision"]
    assert gateway.run("kvclass", "import", "--from", "reclass", folder).returncode == 0
    assert gateway.get("/node").headers["X-Kvclass-Revision"] == revision
