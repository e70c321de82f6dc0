"""The programs for Ansible, Salt and Terraform, against a closed gateway over TLS."""

import json
from contextlib import closing

import pytest

from tests.support import RedisServer
from tests.tls import ADMIN_TOKEN, Pki, TlsGateway


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    pki = Pki(tmp_path_factory.mktemp("pki"))
    with closing(RedisServer()) as server, closing(TlsGateway(pki, "--redis", server.url)) as it:
        it.load({"node_id": "web1", "class": ["ntp"]})
        yield it


@pytest.mark.parametrize(
    ("command", "key", "expected"),
    [
        ("kvclass-inventory --host web1", "kvclass_classes", ["ntp"]),
        ("kvclass-salt top -- web1", "classes", ["ntp"]),
        ("kvclass-terraform external", "class", '["ntp"]'),
    ],
)
def test_a_program_needs_the_ca_and_a_token(secure, tmp_path, command, key, expected):
    def run(token, ca):
        env = {"KVCLASS_TOKEN": token, "KVCLASS_CA": str(ca), "KVCLASS_CACHE_DIR": str(tmp_path)}
        return secure.run(*command.split(), env=env, input='{"node": "web1"}')

    refused, untrusted = run("wrong", secure.pki.ca), run(ADMIN_TOKEN, "")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert (untrusted.returncode, untrusted.stdout) == (3, "")
    assert json.loads(run(ADMIN_TOKEN, secure.pki.ca).stdout)[key] == expected
