"""Gateways over real TLS.

pki = Pki(tmp_path)
with closing(TlsGateway(pki, "--redis", redis_server.url, "--cert-scope", "puppet=enc")) as g:
    g.load(...)                                  # As admin.
    g.holding(pki.issue("web1")).get("/whoami")  # With a certificate and no token.
"""

import copy
import http.client
import ssl
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support import Gateway

ADMIN_TOKEN = "the-admin-token-of-these-tests"


class Identity(NamedTuple):
    ca: Path
    cert: Path
    key: Path

    @property
    def options(self):
        return [f"--{name}={path}" for name, path in self._asdict().items()]

    @property
    def env(self):
        return {f"KVCLASS_{name.upper()}": str(path) for name, path in self._asdict().items()}


class Pki:
    """Laid out as Puppet's CA is: a root and a signing CA in one bundle, and a CRL from each."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.root = trustme.CA()
        self.signer = self.root.create_child_ca()
        self.ca, self.crl = folder / "ca.pem", folder / "crl.pem"
        self.ca.write_bytes(self.signer.cert_pem.bytes() + self.root.cert_pem.bytes())
        self._revoked = []
        self._issued = 0
        self.revoke()
        self.server = self.issue("gateway", "127.0.0.1", "localhost")

    def issue(self, name, *alternative_names, by=None, **validity):
        issued = (by or self.signer).issue_cert(
            *alternative_names or ["other-name.example.com"], common_name=name, **validity
        )
        self._issued += 1
        cert, key = (self.folder / f"{self._issued}.{end}" for end in ("crt", "key"))
        issued.cert_chain_pems[0].write_to_path(cert)
        issued.private_key_pem.write_to_path(key)
        return Identity(self.ca, cert, key)

    def revoke(self, *certificates):
        """Each is the path of a certificate, or of a bundle that starts with it."""
        self._revoked += [x509.load_pem_x509_certificate(c.read_bytes()) for c in certificates]
        draft = self.crl.with_suffix(".new")
        draft.write_bytes(self.list_of(self.signer) + self.list_of(self.root))
        draft.replace(self.crl)

    def list_of(self, authority, days=1):
        name = x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject
        now = datetime.now(UTC)
        builder = x509.CertificateRevocationListBuilder().issuer_name(name)
        builder = builder.last_update(now - timedelta(9)).next_update(now + timedelta(days))
        for revoked in self._revoked:
            if revoked.issuer == name:
                entry = x509.RevokedCertificateBuilder(revoked.serial_number, now)
                builder = builder.add_revoked_certificate(entry.build())
        key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
        return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    @property
    def serve_options(self):
        files = {**self.server._asdict(), "crl": self.crl}
        return [f"--tls-{name}={path}" for name, path in files.items()]


class TlsGateway(Gateway):
    """Closed, and asked with ADMIN_TOKEN. The programs that it runs get no credential."""

    def __init__(self, pki, *options, env=None):
        self.pki = pki
        self.context = ssl.create_default_context(cafile=pki.ca)
        env = {"KVCLASS_ADMIN_TOKEN": ADMIN_TOKEN, **(env or {})}
        super().__init__(*pki.serve_options, *options, env=env)
        self.url = f"https://127.0.0.1:{self.port}"
        self.headers = {"Authorization": f"Bearer {ADMIN_TOKEN}"}

    def connect(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=60, context=self.context)

    def holding(self, identity):
        """The same gateway, asked with no token, and with this certificate or none."""
        other = copy.copy(self)
        other.headers = {}
        other.context = ssl.create_default_context(cafile=self.pki.ca)
        if identity:
            other.context.load_cert_chain(identity.cert, identity.key)
        return other
