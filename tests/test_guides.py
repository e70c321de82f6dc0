"""The commands of the README, the tutorial and the guides, run on the demo."""

import contextlib

import pytest

from tests.console.support import create_token
from tests.manual import Terminal, steps
from tests.support import ROOT, Gateway, RedisServer, require_program, wait_until

FIRST_PAGES = [ROOT / "README.md", ROOT / "docs/tutorial.md"]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


@pytest.fixture(scope="module")
def demo_keys():
    with contextlib.closing(RedisServer()) as server:
        with contextlib.closing(Gateway("--redis", server.url)) as gateway:
            made = gateway.run("python", ROOT / "scripts/make-demo", "--socket", server.socket)
        assert made.returncode == 0, made.stderr
        return {key: server.client.dump(key) for key in server.client.scan_iter()}


@pytest.fixture
def demo(demo_keys, redis_server, start_gateway):
    """A gateway on the store that scripts/run leaves its reader with."""
    with redis_server.client.pipeline() as copy:
        for key, dumped in demo_keys.items():
            copy.restore(key, 0, dumped)
        copy.execute()
    return start_gateway()


@pytest.mark.parametrize("page", FIRST_PAGES + GUIDES, ids=lambda page: page.stem)
def test_a_pages_commands_print_what_it_shows(page, demo, tmp_path):
    require_program("curl")
    variables = {"KVCLASS_CACHE_DIR": str(tmp_path / "cache")}
    if page in GUIDES:  # They go on from the tutorial, which ends with this token.
        variables["KVCLASS_TOKEN"] = create_token(demo, "ops", "admin")
    terminal = Terminal(demo, tmp_path, **variables)
    found = list(steps(page))
    assert found
    for step in found:
        terminal.follow(step)


def test_the_demo_has_runs_history_and_changes_under_way(demo):
    def is_in_its_second_stage():
        first, second, _ = demo.get("/change?state=rolling").ok()[0]["rollout"]["stages"]
        return first["applied"] == first["reached"] and 0 < second["applied"] < second["reached"]

    states = [change["state"] for change in demo.get("/change").ok()]
    assert sorted(states) == ["proposed", "rolling", "temporary"]
    wait_until(is_in_its_second_stage, "the rollout's counts")
    assert all(entry["actor"] for entry in demo.get("/history").ok())
    assert "approve" in demo.get("/change?state=proposed").ok()[0]["may"]


def test_the_demo_is_not_put_into_a_store_in_use(gateway):
    gateway.load({"node_id": "base", "kind": "group"})
    refused = gateway.run("python", ROOT / "scripts/make-demo")
    assert refused.returncode == 1 and "needs an empty one" in refused.stderr
    assert len(gateway.get("/history").ok()) == 1
