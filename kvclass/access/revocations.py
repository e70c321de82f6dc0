"""Which certificates a CRL file withdraws.

OpenSSL could check this in the handshake, but then a kept connection would outlive its
certificate, and the client would not be told why it is refused.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

from kvclass.host.tls import read_pem

_LIST = re.compile(rb"-----BEGIN X509 CRL-----[^-]*-----END X509 CRL-----")


class Revocations:
    """Raises ValueError unless the file is whole, and each of its lists is signed by a CA."""

    def __init__(self, ca_file: str, crl_file: str) -> None:
        self._authorities = _authorities_in(ca_file)
        self._serials: dict[x509.Certificate, set[int]] = {}
        self.is_overdue = False
        for listed in _lists_in(crl_file):
            signers = [ca for ca in self._authorities if _has_signed(ca, listed)]
            if not signers:
                raise ValueError(
                    f"the CRL of {listed.issuer.rfc4514_string()!r} in {crl_file} "
                    f"is not signed by a CA in {ca_file}"
                )
            for signer in signers:
                self._serials.setdefault(signer, set()).update(e.serial_number for e in listed)
            due = listed.next_update_utc
            self.is_overdue |= due is not None and due < datetime.now(UTC)
        self._revoked_authorities = {ca for ca in self._authorities if self._is_revoked(ca, ())}

    def objection_to(self, der: bytes) -> str | None:
        """Why a certificate that passed the handshake must not be used."""
        try:
            certificate = x509.load_der_x509_certificate(der)
        except ValueError:
            return "is malformed"
        issuers = [ca for ca in self._issuers_of(certificate) if ca in self._serials]
        if not issuers:
            return "is from a CA that has no list in this gateway's CRL file"
        if any(certificate.serial_number in self._serials[ca] for ca in issuers):
            return "has been revoked"
        if not self._revoked_authorities.isdisjoint(issuers):
            return "is from a CA that has been revoked"
        return None

    def _is_revoked(self, ca: x509.Certificate, below: tuple[x509.Certificate, ...]) -> bool:
        return any(
            ca.serial_number in self._serials.get(issuer, ())
            or self._is_revoked(issuer, (*below, ca))
            for issuer in self._issuers_of(ca)
            if issuer != ca and issuer not in below
        )

    def _issuers_of(self, certificate: x509.Certificate) -> Iterator[x509.Certificate]:
        for ca in self._authorities:
            try:
                certificate.verify_directly_issued_by(ca)
            except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
                continue
            yield ca


def _authorities_in(path: str) -> list[x509.Certificate]:
    return x509.load_pem_x509_certificates(read_pem(path, "CA", b"CERTIFICATE-----"))


def _lists_in(path: str) -> list[x509.CertificateRevocationList]:
    content = read_pem(path, "CRL", b"X509 CRL-----")
    blocks = _LIST.findall(content)
    try:
        if blocks and len(blocks) == content.count(b"-----BEGIN X509"):
            return [x509.load_pem_x509_crl(block) for block in blocks]
    except ValueError:
        pass
    raise ValueError(f"the CRL file {path} is damaged or cut short")


def _has_signed(ca: x509.Certificate, listed: x509.CertificateRevocationList) -> bool:
    return listed.issuer == ca.subject and listed.is_signature_valid(ca.public_key())  # type: ignore[arg-type]
