"""A real sshd on loopback, with keys and settings of its own. It reads nothing in ~/.ssh."""

import contextlib
import getpass
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from chaos.ports import free_port
from tests.support import require_program, wait_until


def new_key(path):
    command = [require_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path]
    subprocess.run(command, check=True)
    return Path(f"{path}.pub").read_text()


class Sshd:
    """Log in as `user` at `host` and `port` with the key `identity`, trusting `known_hosts`.
    `config` is a file for `ssh -F` that says all this."""

    host = "127.0.0.1"

    def __init__(self, folder):
        self.folder = folder
        self.user, self.port = getpass.getuser(), free_port()
        self.identity, self.known_hosts = folder / "identity", folder / "known_hosts"
        self.config, self.log = folder / "ssh_config", folder / "log"
        self.home = folder / "home"
        self.home.mkdir()
        (folder / "authorized_keys").write_text(new_key(self.identity))
        self.known_hosts.write_text(f"[{self.host}]:{self.port} {new_key(folder / 'host_key')}")
        self.config.write_text(
            f"User {self.user}\nPort {self.port}\nIdentityFile {self.identity}\n"
            f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {self.known_hosts}\n"
            "GlobalKnownHostsFile /dev/null\nStrictHostKeyChecking yes\nBatchMode yes\n"
        )
        (folder / "sshd_config").write_text(
            f"ListenAddress {self.host}:{self.port}\nHostKey {folder}/host_key\n"
            f"AuthorizedKeysFile {folder}/authorized_keys\nAllowUsers {self.user}\n"
            "PidFile none\nStrictModes no\nUsePAM no\nPermitRootLogin prohibit-password\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n"
            f"DisableForwarding yes\nSubsystem sftp internal-sftp\nSetEnv HOME={self.home}\n"
        )
        program = require_program("sshd")
        if os.geteuid() == 0:  # Its service would make this, and as root it does not start without.
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        command = [program, "-D", "-f", folder / "sshd_config", "-E", self.log]
        self.process = subprocess.Popen(command)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with socket.create_connection((self.host, self.port), timeout=5) as connection:
            return connection.recv(4) == b"SSH-"

    def close(self):
        self.process.terminate()
        self.process.wait()


@contextlib.contextmanager
def running_sshd():
    with (
        tempfile.TemporaryDirectory(prefix="sshd") as folder,
        contextlib.closing(Sshd(Path(folder))) as server,
    ):
        wait_until(server.is_ready, "sshd")
        yield server


@pytest.fixture
def sshd():
    with running_sshd() as server:
        yield server
