"""What import-linter cannot see: modules that are loaded by name, and the table in the docs."""

import re
import subprocess
import sys
import tomllib

from tests.support import ROOT

JOBS = "kvclass.jobs"


def test_the_table_of_layers_is_in_the_order_of_the_contract():
    tools = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
    layers = tools["importlinter"]["contracts"][0]["layers"]
    section = (ROOT / "docs/architecture.md").read_text().split("## Layers")[1].split("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.M)
    assert re.findall(r"`(\w+)`", " ".join(cells)) == re.findall(r"\w+", " ".join(layers))


def test_a_gateway_loads_nothing_that_runs_handlers():
    program = "import sys, kvclass.server.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert f"{JOBS}.dispatcher" in loaded
    runners = (f"{JOBS}.worker", f"{JOBS}.configurators")
    assert [name for name in loaded if name.startswith(runners)] == []
