"""scripts/run and scripts/setup, in a copy of the checkout where nothing is really installed."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import BIN, ROOT

BASH = shutil.which("bash")


def write_program(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "my checkout"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    shutil.copy(ROOT / "pyproject.toml", root)
    for name in ("python", "pip", "kvclass", "kvclass-enc"):
        real = shlex.quote(str(BIN / name))
        write_program(root / ".venv/bin" / name, f'[ "$2" = pip ] || exec {real} "$@"')
    return root


def setup(checkout, function, **keywords):
    command = [BASH, "-euc", f". scripts/setup; {function}"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True, **keywords)


@contextmanager
def demo(checkout):
    """Gives what scripts/run printed, and the commands that it suggested."""
    command = [checkout / "scripts/run", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=checkout.parent, **pipes) as process:
        try:
            output = ""
            while "Ctrl-C" not in output:
                line = process.stdout.readline()
                assert line and "failed" not in line, output + line
                output += line
            yield output, re.findall(r"^ {5}(\S.*)", output, re.MULTILINE)
        finally:
            process.terminate()
        assert process.wait(30) == 0


def test_the_demo_and_its_suggestions_work_and_edits_survive(checkout):
    def follow(suggestion):
        env = {**os.environ, "KVCLASS_CACHE_DIR": "cache"}
        command = [BASH, "-c", suggestion]
        return subprocess.check_output(command, cwd=checkout.parent, env=env, text=True)

    with demo(checkout) as (output, (look_up, add_class, list_hosts)):
        assert "Importing a demo fleet" in output
        assert re.search(r"console is at http://\S+:\d+/ui/\n", output)
        before = follow(look_up)
        assert "nginx" in before and "profile::audit" not in before
        follow(add_class)
        if shutil.which("curl"):
            assert "lb1.example.com" in follow(list_hosts)
    with demo(checkout) as (output, (look_up, *_)):
        assert "Importing" not in output
        assert "profile::audit" in follow(look_up)


def test_a_demo_that_starts_closed_uses_and_prints_its_token(checkout, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import socket; del socket.AF_NETLINK")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("KVCLASS_CACHE_DIR", "cache")
    for expected in ("Importing a demo fleet", "Keeping the store as it is"):
        with demo(checkout) as (output, suggestions):
            assert expected in output
            command = [BASH, "-ec", "\n".join(suggestions)]
            said = subprocess.check_output(command, cwd=checkout.parent, text=True)
            assert "nginx" in said and "lb1.example.com" in said.splitlines()[-1]
    assert (checkout / "kvclass-data/demo/admin-token").stat().st_mode & 0o777 == 0o600


def test_packages_are_installed_again_only_when_needed(checkout):
    def installs(function):
        return "Installing kvclass" in setup(checkout, function, check=True).stderr

    steps = ["need_venv", "need_venv", "need_venv dev", "need_venv dev", "need_venv"]
    assert [installs(step) for step in steps] == [True, False, True, False, False]
    with (checkout / "pyproject.toml").open("a") as project:
        project.write("# changed\n")
    assert installs("need_venv") and installs("need_venv dev")


@pytest.mark.parametrize(
    ("system", "user_id", "programs", "expected"),
    [
        ("Linux", 0, ["apt-get"], r"^apt-get install .* redis-server$"),
        ("Linux", 1000, ["apt-get", "sudo"], r"^sudo .*apt-get install .* redis-server$"),
        ("Linux", 1000, ["apt-get"], r"sudo is missing"),
        ("Darwin", 501, ["brew"], r"^brew install redis$"),
        ("Darwin", 501, [], r"redis is missing, and so are apt and Homebrew"),
        ("Linux", 0, ["apt-get", "valkey-server"], r"\A\Z"),
    ],
)
def test_redis_comes_from_the_package_manager(checkout, system, user_id, programs, expected):
    path = checkout / "path"
    write_program(path / "uname", f"echo {system}")
    write_program(path / "id", f"echo {user_id}")
    for name in programs:
        write_program(path / name, f'echo {name} "$@"')
    for name in ("dirname", "env"):
        (path / name).symlink_to(shutil.which(name))
    result = setup(checkout, "need_redis", env={"PATH": str(path)})
    assert re.search(expected, result.stdout + result.stderr, re.MULTILINE)
    assert bool(result.returncode) == ("missing" in expected)
