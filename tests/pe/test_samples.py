import json

import pytest

from tests.pe.support import API, classify
from tests.support import ROOT

SAMPLES = sorted((ROOT.parent / "shared/samples/pe-groups-ncio").glob("*.json"))


@pytest.mark.parametrize("file", SAMPLES, ids=lambda file: file.stem)
def test_a_real_hierarchy_comes_back_as_it_was(gateway, file):
    result = gateway.run("kvclass", "import", "--from", "pe", file)
    assert result.returncode == 0, result.stderr
    sent = {it["id"]: it | {"serial_number": 0} for it in json.loads(file.read_text())}
    assert {it["id"]: it for it in gateway.get(f"{API}/groups").ok()} == sent
    agent = classify(gateway, "web1", fact={"aio_agent_version": "1.5.2"})
    assert "puppet_enterprise::profile::agent" in agent["classes"]
    assert "puppet_enterprise::profile::master" not in agent["classes"]
