"""The programs against a real gateway that loses its Redis, stops, or forgets a host."""

import re

import pytest
import yaml

from tests.consumers.agents import CFEngine, Puppet, documented

PROGRAMS = ("kvclass-enc", "kvclass-cfengine")


@pytest.fixture
def look_up(tmp_path):
    def run(gateway, program, name):
        return gateway.run(program, "--cache-dir", tmp_path / "cache", name)

    return run


def test_no_answer_never_looks_like_an_empty_one(gateway, look_up):
    for program in PROGRAMS:
        result = look_up(gateway, program, "web1")
        assert (result.returncode, result.stdout) == (1, "")
        assert "404" in result.stderr
    gateway.load({"node_id": "web1"})
    document = yaml.safe_load(look_up(gateway, "kvclass-enc", "web1").stdout)
    assert document == {"classes": {}, "parameters": {"kvclass_tags": []}}
    assert look_up(gateway, "kvclass-cfengine", "web1").stdout.endswith("\n+kvclass_classified\n")


def test_redis_and_then_the_gateway_go_away(redis_server, start_gateway, look_up):
    gateway = start_gateway()
    gateway.load({"node_id": "web1", "class": ["ntp"]}, {"node_id": "old1", "class": ["ntp"]})
    answers = {program: look_up(gateway, program, "web1").stdout for program in PROGRAMS}
    assert [look_up(gateway, program, "old1").returncode for program in PROGRAMS] == [0, 0]
    gateway.delete("/node/old1").ok()
    assert [look_up(gateway, program, "old1").returncode for program in PROGRAMS] == [1, 1]

    stages = [(redis_server.kill, "may be stale"), (gateway.stop, r"cached .* seconds old")]
    for take_away, note in stages:
        take_away()
        for program, answer in answers.items():
            known = look_up(gateway, program, "web1")
            assert "ntp" in answer
            assert (known.returncode, known.stdout) == (0, answer)
            assert re.search(note, known.stderr)
            deleted = look_up(gateway, program, "old1")
            assert (deleted.returncode, deleted.stdout) == (3, "")
            assert "no answer for old1" in deleted.stderr


def test_agents_run_from_the_cache(start_gateway, tmp_path):
    gateway = start_gateway()
    puppet, cfengine = Puppet(tmp_path, gateway.url), CFEngine(tmp_path, gateway.url)
    name = cfengine.host_name().lower()
    gateway.load({"node_id": name, "class": ["role::web"], "attribute": {"rack": "r12"}})
    for program in PROGRAMS:
        assert gateway.run(program, "--cache-dir", tmp_path / "cache", name).returncode == 0
    gateway.stop()

    assert "in r12" in puppet.apply(name, 'class role::web { notice("in ${rack}") }').stdout
    policy = documented("guides/cfengine.md", "cf3", gateway.url)
    assert "R: a web server in rack r12" in cfengine.agent(policy).stdout
