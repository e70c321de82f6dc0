"""What cf-agent makes of the files, against what it gets from kvclass after importing them."""

import json
import random

import pytest

from tests.consumers.agents import CFEngine
from tests.support import BIN

LAYOUT = ["defaults", "{site}/defaults", "{site}/{tier}/defaults", "{site}/{tier}/{host}"]
TEXTS = ["0750", "2.10", "no", "", " a=b # c ", "é😀", "52:54:00:21:43:05", "it's", "{x},y"]


def random_line(chance):
    name, text = f"v{chance.randrange(8)}", chance.choice(TEXTS)
    return chance.choice(
        [
            f"+c_{chance.randrange(8)}",
            f"+c_{chance.randrange(8)}",
            f"-c_{chance.randrange(8)}",
            f"={name}={text}",
            f"@{name}={{ \"{text}\" , 'z' }}",
            f"%{name}=" + json.dumps({"k": [text, 7, True]}, ensure_ascii=False),
            f"=array[k{chance.randrange(4)}]={text}",
            "# a remark",
        ]
    )


def run_import(gateway, *arguments, input=None):
    result = gateway.run("kvclass", "import", "--from", "henc", *arguments, input=input)
    assert result.returncode == 0, result.stderr
    return gateway.get("/node").headers["X-Kvclass-Revision"]


def seen_by_policy(cfengine, command):
    """The variables in `henc`, with the array read as policy reads it, and our classes."""
    folder = cfengine.folder
    (folder / "output.json").unlink(missing_ok=True)
    (folder / "output.mustache").write_text("[{{$vars.henc}},{{$classes}}]")
    policy = f"""
        body common control {{ bundlesequence => {{ "first", "second", "probe" }}; }}
        bundle agent first {{ commands: "{command}" module => "true"; }}
        bundle agent second {{
          vars: "key" slist => sort(getindices("henc.array"), "lex");
          reports: "$(key)=$(henc.array[$(key)])";
        }}
    """
    result = cfengine.agent(policy + cfengine.PROBE, "-K")
    assert result.returncode == 0
    assert "error" not in result.stdout
    variables, classes = json.loads((folder / "output.json").read_bytes(), strict=False)
    plain = {name: value for name, value in variables.items() if name.startswith("v")}
    return plain, result.stdout, {name for name in classes if name.startswith("c_")}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_tree_gives_each_host_what_its_files_gave(gateway, tmp_path, seed):
    chance = random.Random(seed)
    top = tmp_path / "ENC"
    hosts = [
        {"site": "oslo", "tier": "live", "host": "a"},
        {"site": "oslo", "tier": "t", "host": "b"},
    ]
    files = {host["host"]: [top / level.format(**host) for level in LAYOUT] for host in hosts}
    for path in sorted({*files["a"], *files["b"]}):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(random_line(chance) + "\n" for _ in range(12)))
    arguments = [top, *(f"--layout={level}" for level in LAYOUT)]
    assert run_import(gateway, *arguments) == run_import(gateway, *arguments)

    cfengine = CFEngine(tmp_path, gateway.url)
    for host, paths in files.items():
        original = tmp_path / "original"
        original.write_text("^context=henc\n" + "".join(path.read_text() for path in paths))
        before = seen_by_policy(cfengine, f"/bin/cat {original}")
        assert all(before)
        ours = f"{BIN}/kvclass-cfengine --url {gateway.url} --context henc {host}"
        assert seen_by_policy(cfengine, ours) == before


def test_hosts_imported_one_by_one_share_their_groups(gateway, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "default").write_text("+ntp\n+mail\n=proxy=squid\n=port=22\n")
    (tmp_path / "bare").write_text("!RESET_ALL_CLASSES\n+bare\n/proxy\n")
    run_import(gateway, "--node", "web1", "default", "absent")
    second = ["--node", "DB1", "default", "bare", "-"]
    piped = "=port=2222\n"
    assert run_import(gateway, *second, input=piped) == run_import(gateway, *second, input=piped)

    groups = [f"{gateway.url}/node/henc.{name}" for name in ("bare", "default", "stdin.db1")]
    assert gateway.get("/node", kind="group").ok() == groups
    web, db = gateway.get("/node/web1").ok(), gateway.get("/node/db1").ok()
    assert web["class"] == ["mail", "ntp"]
    assert db["class"] == ["bare"]
    done = "henc_classification_completed"
    assert f"+{done}" in gateway.get("/cfengine/db1", context="henc").text.splitlines()
    assert done in gateway.get("/cfengine/db1", context="henc", format="augments").ok()["classes"]
    assert done not in gateway.get("/cfengine/db1").text + gateway.get("/enc/db1").text
    assert db["attribute"] == {"port": "2222"}
