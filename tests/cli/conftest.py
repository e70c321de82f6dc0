import pytest
from click.testing import CliRunner

from kvclass.cli.main import main


@pytest.fixture
def kv(gateway):
    """Runs `kvclass` in this process, and checks its exit status."""

    def run(*arguments, status=0, input=None, env=None):
        result = CliRunner().invoke(
            main,
            [str(argument) for argument in arguments],
            input=input,
            env={"KVCLASS_URL": gateway.url, "KVCLASS_TOKEN": None, **(env or {})},
            catch_exceptions=False,
        )
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def site(gateway):
    gateway.load(
        {"node_id": "base", "kind": "group", "class": ["ntp"], "attribute": {"port": 22}},
        {"node_id": "web1", "parent": "base", "class": ["web"], "attribute": {"rack": "r1"}},
        {"node_id": "web2", "parent": "base"},
    )


@pytest.fixture
def declared(gateway):
    return lambda name: gateway.get(f"/node/{name}", view="declared").ok()
