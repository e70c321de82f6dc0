import re
import shutil
from pathlib import Path

import pytest

from tests.consumers.agents import documented, run
from tests.support import HARD_VALUES, exact, require_found

MASTERFILES = Path("/usr/share/cfengine3/masterfiles")

both_forms = pytest.mark.parametrize("form", ["module", "augments"])


def as_text(value):
    return {"True": "true", "False": "false"}[str(value)] if type(value) is bool else str(value)


def as_data(value):
    if isinstance(value, dict):
        return {key: as_data(item) for key, item in value.items()}
    if isinstance(value, list):
        return [as_data(item) for item in value]
    inexact = type(value) is float or (type(value) is int and not -(2**31) <= value < 2**31)
    return str(value) if inexact else value


def intact(value, form):
    """The value as docs/cfengine.md says that it arrives."""
    if not isinstance(value, list | dict):
        return as_text(value)
    if form == "augments" and isinstance(value, list):
        flat = not any(isinstance(item, list | dict) for item in value)
        return [as_text(item) for item in value] if flat else as_data(value)
    return as_data(value)


def classify(cfengine, name, form):
    return cfengine.from_module(name) if form == "module" else cfengine.from_augments(name)


def omitted_by(gateway, cfengine, form, values):
    """Checks that all the other values arrive intact, and that none defines a class."""
    attributes = {f"v{number:03}": value for number, value in enumerate(values)}
    gateway.load({"node_id": "web1", "class": ["role::web"], "attribute": attributes})
    variables, classes = classify(cfengine, "web1", form)
    omitted = variables.pop("kvclass_omitted")
    kept = {name: intact(value, form) for name, value in attributes.items() if name not in omitted}
    assert set(variables) == set(kept)
    for name, value in kept.items():
        assert exact(variables[name]) == exact(value)
    assert {"role__web", "kvclass_classified"} <= classes
    assert not {"injected_class", "extra"} & classes
    return [attributes[name] for name in omitted]


@both_forms
def test_a_host_of_the_reference_fleet(cfengine, fleet_host, form):
    variables, classes = classify(cfengine, fleet_host["node_id"], form)
    expected = {name: intact(value, form) for name, value in fleet_host["attribute"].items()}
    assert exact(variables) == exact({**expected, "kvclass_omitted": []})
    assert {re.sub(r"\W", "_", name) for name in fleet_host["class"]} <= classes


@both_forms
def test_every_hard_value_arrives_intact_or_is_named(gateway, cfengine, form):
    broken_lines = ["line\nbreak", "x\n+injected_class"] if form == "module" else []
    omitted = omitted_by(gateway, cfengine, form, HARD_VALUES)
    assert omitted == [*broken_lines, "$(sys.host)", None]


@both_forms
def test_hard_values_in_lists_and_hashes(gateway, cfengine, form):
    values = [shape for value in HARD_VALUES for shape in ([value, "z"], {"k": value})]
    nulls = [[None, "z"]] if form == "augments" else []
    omitted = omitted_by(gateway, cfengine, form, values)
    assert omitted == [["$(sys.host)", "z"], {"k": "$(sys.host)"}, *nulls]


@both_forms
def test_no_value_becomes_protocol_or_is_cut(gateway, cfengine, form):
    fit = ["x" * 4095, ["x" * 1000] * 3, ["x" * 1500], ["item"] * 2000, {"k": "x" * 20_000}]
    fit += [["é" * 600], {"k": "x\n+extra"}, 2**64 - 1, [2**31, -(2**31), 1e22], "end\\"]
    unfit = ["x" * 5000, "é" * 2048, "a\x00b", "${sys.host}", ["@(sys.interfaces)"]]
    unfit += [{"k": "C:\\new"}, {"k": "\x01"}]
    not_in_module = ["x\n+extra", "x\r+extra", "cfengine-die", {"k": ["a cfengine-die b"]}]
    not_in_augments = ["C:\\new", "\\\\server", "\x1b[0m"]
    values = [*unfit, *not_in_module, *not_in_augments, *fit]
    also = not_in_module if form == "module" else not_in_augments
    assert omitted_by(gateway, cfengine, form, values) == [*unfit, *also]


@both_forms
def test_names(gateway, cfengine, form):
    longest = "n" * 255
    node = {
        "class": ["edge-proxy", "edge_proxy", "café", longest, "windows", "kvclass_failed"],
        "cancel": ["linux", "any"],
        "attribute": {"a.b": 1, "a_b": 2, "x=y": 3, "m[k]": 4, "1": 5, longest: "x" * 4095},
    }
    gateway.load({"node_id": "web1", **node})
    variables, classes = classify(cfengine, "web1", form)
    assert variables.pop("kvclass_omitted") == ["a.b"]
    assert variables == {"a_b": "2", "x_y": "3", "m_k_": "4", "1": "5", longest: "x" * 4095}
    assert {"edge_proxy", "caf__", longest, "any"} <= classes
    assert not {"windows", "kvclass_failed"} & classes


def test_the_documented_policy(gateway, cfengine):
    policy = documented("guides/cfengine.md", "cf3", gateway.url)
    name = cfengine.host_name()

    # No -K: the lookup must not be skipped for having run within the last minute.
    for rack in ("r12", "r13"):
        gateway.load({"node_id": name, "class": ["role::web"], "attribute": {"rack": rack}})
        result = cfengine.agent(policy)
        assert (result.returncode, result.stdout) == (0, f"R: a web server in rack {rack}\n")

    gateway.put(f"/node/{name}/attribute/rack", "r14").ok()
    gateway.put(f"/node/{name}/attribute/motd", "$(sys.host)").ok()
    assert "the attribute motd was left out" in cfengine.agent(policy, "--inform").stdout

    gateway.delete(f"/node/{name}").ok()
    unknown = cfengine.agent(
        policy.replace("role__web::", "!role__web::").replace("$(kvclass.rack)", "")
    )
    assert "aborted on defined class 'kvclass_failed'" in unknown.stdout
    assert "a web server" not in unknown.stdout


def test_augments_survive_a_policy_update_by_stock_masterfiles(gateway, cfengine):
    require_found("masterfiles", MASTERFILES.exists())
    gateway.load({"node_id": "web1", "class": ["role::web"], "attribute": {"rack": "r12"}})
    work = cfengine.folder
    master, inputs = work / "masterfiles", work / "inputs"
    shutil.copytree(MASTERFILES, master)
    settings = master / "controls/update_def.cf"
    settings.write_text(settings.read_text().replace(str(MASTERFILES), str(master)))
    (master / "def.json").write_text(documented("guides/cfengine.md", "json", gateway.url))
    # Only the part of update.cf that copies policy: the rest starts and stops daemons.
    (master / "copy.cf").write_text("""body common control {
        inputs => { "controls/update_def.cf", "cfe_internal/update/lib.cf",
                    "cfe_internal/update/update_policy.cf" };
        bundlesequence => { "update_def", "cfe_internal_update_policy_cpv" };
    }""")
    (master / "site.cf").write_text(
        'bundle agent main { reports:\n role__web:: "$(kvclass.rack)"; }'
    )
    shutil.copytree(master, inputs)
    cfengine.write_augments("web1")
    # A hub copies from its own folder, so no server is needed.
    (work / "policy_server.dat").write_text("127.0.0.1")
    (work / "state/am_policy_hub").touch()
    (inputs / "local.json").write_text("{}")

    def agent(entry):
        command = [cfengine.program, "-K", "-f", inputs / entry]
        return run(command, work, CFENGINE_TEST_OVERRIDE_WORKDIR=str(work)).stdout

    said = agent("copy.cf")
    assert not (inputs / "local.json").exists(), said
    assert agent("site.cf") == "R: r12\n"

    (work / "state/kvclass.json").unlink()
    said = agent("site.cf")
    assert "error" in said
    assert "R: " not in said
