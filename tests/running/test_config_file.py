"""`serve --config`, and the systemd unit that uses it."""

import contextlib
import re
import subprocess

import pytest

from tests.support import BIN, ROOT, Gateway, require_program


def test_the_file_gives_options_and_the_environment_and_command_line_win(tmp_path, redis_server):
    config = tmp_path / "serve.yaml"
    config.write_text("port: 0\ndata: store\nmemory: false\nnamespace: 0417\nhistory-mb: 9\n")
    with contextlib.closing(Gateway("--config", config)) as gateway:
        assert f"{gateway.url} (data in {tmp_path / 'store'})" in gateway.log.read_text()
    env = {"KVCLASS_REDIS": redis_server.url}
    with contextlib.closing(Gateway("--config", config, env=env)):
        assert redis_server.client.hget("{0417}:meta", "history_bytes") == str(9 * 2**20)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("wokers: 2", "unknown key 'wokers'; did you mean 'workers'"),
        ("tls_cert: a", "did you mean 'tls-cert'"),
        ("workers: many", "workers: 'many' is not a valid"),
        ("workers: [1, 2]", "workers needs one value"),
        ("tls-ca:", "tls-ca needs one value"),
        ('no-auth: "false"', "no-auth must be true or false"),
        ("workers: 1\nworkers: 2", "line 2"),
        ("- workers", "must be a mapping"),
        ("data: a\nmemory: true", "data and memory each name a store"),
        ("cert-scope: [a=enc, b=read]", "--cert-scope needs --tls-ca"),
    ],
)
def test_a_mistake_is_named_and_starts_nothing(tmp_path, text, told):
    (tmp_path / "serve.yaml").write_text(text + "\n")
    command = [BIN / "kvclass", "serve", "--config", "serve.yaml", "--port", "0"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert run.returncode == 2 and told in run.stderr, run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["serve.yaml"]


def test_the_unit_is_sound_and_hardened_and_its_config_file_serves(tmp_path):
    analyze, shipped = require_program("systemd-analyze"), ROOT / "contrib/systemd"
    unit = tmp_path / "kvclass.service"
    unit.write_text((shipped / unit.name).read_text().replace("/opt/kvclass/bin", str(BIN)))
    verified = subprocess.run([analyze, "verify", unit], capture_output=True, text=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    rated = subprocess.check_output([analyze, "security", "--offline=true", unit], text=True)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", rated)[1]) <= 2, rated

    config = tmp_path / "serve.yaml"
    config.write_text((shipped / config.name).read_text().replace("/var/lib/", ""))
    with contextlib.closing(Gateway("--config", config)) as gateway:
        gateway.put("/node/web1", {}).ok()
    assert (tmp_path / "kvclass/appendonlydir").is_dir()
