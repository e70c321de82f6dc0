"""kvclass-terraform by wire format, and under real OpenTofu."""

import json
from pathlib import Path

import pytest

from tests.consumers.agents import documented, run
from tests.support import BIN, HARD_VALUES, exact, require_program

ATTRIBUTES = {
    "rack": '${file("x")} %{ if true }é "\n',
    "size": 2**53 + 1,
    "disks": [{"gb": 1.5, "ssd": True, "${key}": None}],
    "//": "007",
}
WEB1 = {"node_id": "web1", "class": ["role::web"], "attribute": ATTRIBUTES}


class Tofu:
    """Installs providers from a local folder only, and so never asks a registry."""

    def __init__(self, folder):
        self.program = Path(require_program("tofu")).resolve()
        self.plugins = self.program.parent.parent / "plugins"  # Where conda-forge puts them.
        self.folder = folder
        (folder / "tofurc").touch()

    def __call__(self, command, *arguments):
        words = [self.program, command, "-no-color", *arguments]
        return run(words, self.folder, TF_CLI_CONFIG_FILE=str(self.folder / "tofurc"))

    def apply(self, *arguments):
        return self("apply", "-auto-approve", "-input=false", *arguments)

    def outputs(self, *arguments):
        result = self.apply(*arguments)
        assert result.returncode == 0, result.stdout
        printed = json.loads(self("output", "-json").stdout)
        return {name: output["value"] for name, output in printed.items()}


@pytest.fixture
def tofu(tmp_path):
    return Tofu(tmp_path)


def external(gateway, **query):
    return gateway.run("kvclass-terraform", "external", input=json.dumps(query))


def test_a_result_is_all_strings(gateway):
    gateway.load({**WEB1, "attribute": {"hard": HARD_VALUES}})
    result = json.loads(external(gateway, node="WEB1").stdout)
    assert exact(json.loads(result.pop("attribute"))) == exact({"hard": HARD_VALUES})
    assert result == {
        "node_id": "web1",
        "environment": "",
        "class": '["role::web"]',
        "class_parameter": "{}",
        "classified": "true",
    }
    none = external(gateway, q="class:other", allow_empty="true")
    assert json.loads(none.stdout) == {"host": "[]", "count": "0"}


@pytest.mark.parametrize(
    ("arguments", "query", "status", "reason"),
    [
        ("external", '{"node": "nobody"}', 1, "404"),
        ("external", '{"q": "class:role::wbe"}', 1, "allow_empty"),
        ("external", '{"q": "("}', 1, "answered 4"),
        ("external", '{"node": ""}', 2, "empty"),
        ("external", '{"node": "\\ud800"}', 2, "Unicode"),
        ("external", '{"nod": "web1"}', 2, "'nod'"),
        ("external", '{"q": "a", "allow_empty": "yes"}', 2, "true or false"),
        ("external", '{"node": 1}', 2, "object of strings"),
        ("external", "{}", 2, "either node or q"),
        ("tfvars web1 --variables rack,zone", "", 1, "no attribute 'zone'"),
        ("tfvars", "", 2, "one host name"),
        ("web1", "", 2, "external or tfvars"),
    ],
)
def test_failures_print_nothing(gateway, arguments, query, status, reason):
    gateway.load(WEB1)
    result = gateway.run("kvclass-terraform", *arguments.split(), input=query)
    assert (result.returncode, result.stdout) == (status, "")
    assert reason in result.stderr


def test_an_outage_is_an_error(redis_server, start_gateway):
    gateway = start_gateway()
    gateway.load(WEB1)
    queries = [{"node": "web1"}, {"q": "class:role::web", "allow_empty": "true"}]
    assert [external(gateway, **query).returncode for query in queries] == [0, 0]
    for take_away, reason in [(redis_server.kill, "503"), (gateway.stop, "cannot reach")]:
        take_away()
        results = [external(gateway, **query) for query in queries]
        for result in [*results, gateway.run("kvclass-terraform", "tfvars", "web1")]:
            assert (result.returncode, result.stdout) == (3, "")
            assert reason in result.stderr


def test_real_tofu_reads_variable_files(gateway, tofu, tmp_path):
    gateway.load(WEB1)
    (tmp_path / "main.tf").write_text(
        'variable "kvclass" { default = null }\n'
        'variable "size" { default = 0 }\n'
        'output "both" { value = [var.kvclass, var.size] }\n'
    )

    def variable_file(*arguments):
        result = gateway.run("kvclass-terraform", "tfvars", *arguments)
        (tmp_path / "host.tfvars.json").write_text(result.stdout)
        return "-var-file=host.tfvars.json"

    whole, _ = tofu.outputs(variable_file("web1"))["both"]
    assert exact(whole["attribute"]) == exact(ATTRIBUTES)
    assert whole == gateway.get("/terraform/web1").ok()["kvclass"]
    assert tofu.outputs(variable_file("web1", "--variables=size"))["both"] == [None, 2**53 + 1]
    refused = tofu.apply(variable_file("nobody"))
    assert refused.returncode == 1
    assert "JSON" in refused.stdout


def test_real_tofu_runs_the_data_source(start_gateway, tofu, tmp_path):
    if not (tofu.plugins / "registry.terraform.io/hashicorp/external").is_dir():
        pytest.skip("terraform-provider-external is not installed beside tofu")
    gateway = start_gateway()
    gateway.load(WEB1, {"node_id": "db1"})
    (tmp_path / "main.tf").write_text(documented("terraform.md", "hcl", gateway.url))
    provider = {"external": {"source": "registry.terraform.io/hashicorp/external"}}
    (tmp_path / "own.tf.json").write_text(
        json.dumps({"terraform": {"required_providers": provider}})
    )
    started = tofu("init", f"-plugin-dir={tofu.plugins}")
    assert started.returncode == 0, started.stdout
    assert exact(tofu.outputs()) == exact({"attributes": {"web1": ATTRIBUTES}})

    gateway.stop()
    failed = tofu.apply()
    assert failed.returncode == 1
    assert "cannot reach" in failed.stdout


def test_a_subcommand_shows_the_help(tmp_path):
    shown = run([BIN / "kvclass-terraform", "tfvars", "--help"], tmp_path)
    assert shown.returncode == 0 and "--variables" in shown.stdout
