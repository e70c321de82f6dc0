"""kvclass as a user installs it, far from the checkout.

Dependencies are borrowed from the environment that runs the tests, so nothing is downloaded.
"""

import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from tests import support
from tests.support import ROOT, Gateway, require_program


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def copy_source(target):
    for name in ("kvclass", "lua"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, target)


def as_wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", cwd=source)  # By way of an sdist.
    (wheel,) = source.glob("dist/*.whl")
    return wheel


def as_git_url(source):
    git = [require_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init", cwd=source)
    run(*git, "add", ".", cwd=source)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message", "Copy", cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_kvclass_classifies_a_host(package, tmp_path, monkeypatch):
    source, home = tmp_path / "source", tmp_path / "venv"
    copy_source(source)
    venv.create(home, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    python = home / "bin/python"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(python, "-m", "pip", "install", "--no-cache-dir", *offline, package(source), cwd=tmp_path)
    shutil.rmtree(source)

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setattr(support, "BIN", home / "bin")
    imported = run(python, "-c", "import kvclass; print(*kvclass.__path__)", cwd=tmp_path)
    assert (site / "kvclass").samefile(imported.strip())
    assert list(site.glob("kvclass/lua/**/*.lua"))

    with closing(Gateway("--data", tmp_path / "data")) as gateway:
        assert gateway.get("/ui/").status == 200
        assert gateway.run("kvclass", "puppet", "install", "modules").returncode == 0
        assert Path("modules/kvclass/lib/puppet/indirector/node/kvclass.rb").is_file()
        gateway.load({"node_id": "web1", "class": ["nginx"], "attribute": {"port": 443}})
        result = gateway.run("kvclass-enc", "web1", env={"KVCLASS_CACHE_DIR": "cache"})
    assert result.returncode == 0, result.stderr
    answer = yaml.safe_load(result.stdout)
    assert (list(answer["classes"]), answer["parameters"]["port"]) == (["nginx"], 443)
