"""The comparison with reclass times only answers that agree."""

import pytest

from benchmarks import peers
from benchmarks.contenders import KvclassCommands, PeerCommands, reclass_peers
from benchmarks.harness import Fleet, rig
from tests.support import python_for_reclass, require_found, require_program


def test_the_fleet_agrees_with_reclass_until_a_cancel_is_lost(tmp_path):
    require_program("reclass")
    require_found("python3.9", python_for_reclass())
    fleet = Fleet.make(100, tmp_path)
    inventory = peers.write_inventory(fleet)
    with rig(fleet) as running:
        contenders = {
            "kvclass": KvclassCommands(running),
            "reclass": PeerCommands(reclass_peers()[0], inventory),
        }
        peers.check_agreement(fleet, contenders)

        name = next(name for name, host in fleet.hosts.items() if "exception" in host["parent"][-1])
        file = inventory / f"nodes/{name}.yml"
        file.write_text(file.read_text().replace("~", ""))
        with pytest.raises(SystemExit, match=f"disagree on 1 hosts.*{name}"):
            peers.check_agreement(fleet, contenders)
        with pytest.raises(SystemExit, match="reclass gave an empty or different answer"):
            peers.race("One lookup", contenders, "host", [(name,)])


def test_a_loss_is_called_one():
    assert peers.against(0.2, 0.05) == "50 ms, 0.25 times (a loss)"
    assert peers.against(0.002, 0.05) == "50 ms, 25 times"
