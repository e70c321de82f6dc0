import json
import subprocess
import sys

import pytest

from tests.consumers.agents import CFEngine, Puppet
from tests.support import ROOT


@pytest.fixture
def puppet(tmp_path, gateway):
    return Puppet(tmp_path, gateway.url)


@pytest.fixture
def cfengine(tmp_path, gateway):
    return CFEngine(tmp_path, gateway.url)


@pytest.fixture
def fleet_host(gateway):
    """The resolved entry of one host, in a gateway that holds a small reference fleet."""
    made = subprocess.check_output([sys.executable, ROOT / "scripts/make-fleet", "20"])
    documents = [json.loads(line) for line in made.splitlines()]
    gateway.load(*documents)
    entry = gateway.get(f"/node/{documents[-1]['node_id']}").ok()
    assert len(entry["class"]) > 20
    assert len(entry["attribute"]) > 40
    return entry
