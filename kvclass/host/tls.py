"""The CA, certificate and key of a TLS connection, for every client and for the gateway.

`ssl` is imported only once it is needed: that takes longer than a lookup over plain HTTP.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False  # Importing it from `typing` is slow.
if TYPE_CHECKING:
    import ssl

# Each is an option, and KVCLASS_ and its name in capitals is its variable.
OPTIONS = {
    "ca": "the CA of an https gateway (KVCLASS_CA; default: the system's)",
    "cert": "a client certificate (KVCLASS_CERT)",
    "key": "its key, unless that is in the same file (KVCLASS_KEY)",
}

_PARTIAL_CHAIN = 0x80000  # ssl.VERIFY_X509_PARTIAL_CHAIN, from Python 3.10.
_CERTIFICATE = b"CERTIFICATE-----"


class ClientTls:
    """What is not given comes from the environment; "" stands for none."""

    def __init__(self, ca: str | None = None, cert: str | None = None, key: str | None = None):
        self._is_asked_for = bool(ca or cert or key)
        self.ca = os.environ.get("KVCLASS_CA", "") if ca is None else ca
        self.cert = os.environ.get("KVCLASS_CERT", "") if cert is None else cert
        self.key = os.environ.get("KVCLASS_KEY", "") if key is None else key

    def context(self, secure: bool) -> ssl.SSLContext | None:
        """None for plain HTTP. Raises ValueError for files that cannot be used."""
        if not secure:
            if self._is_asked_for:
                raise ValueError("a CA, certificate or key needs a URL that starts with https://")
            return None
        import ssl

        if self.key and not self.cert:
            raise ValueError("a key needs its certificate, in --cert or KVCLASS_CERT")
        if self.ca:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            trust(context, self.ca)
        else:
            context = ssl.create_default_context()
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        if self.cert:
            present(context, self.cert, self.key)
        return context

    def explain(self, error: Exception) -> str | None:
        """For a failure on an https connection, if TLS may be its cause."""
        import ssl

        if isinstance(error, ssl.SSLCertVerificationError):
            authority = self.ca or "the system's CAs; name its CA with --ca or KVCLASS_CA"
            return (
                f"its certificate is not trusted ({error.verify_message.rstrip('.')}), "
                f"going by {authority}"
            )
        reason = str(getattr(error, "reason", None))
        if reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
            return "it does not speak TLS; should the URL start with http://?"
        # A gateway hangs up on a certificate that it cannot verify. A proxy may send an alert.
        hung_up = isinstance(error, (ssl.SSLEOFError, ConnectionResetError, BrokenPipeError))
        if self.cert and (hung_up or "ALERT" in reason):
            return (
                f"it closed the connection, as it does if the client certificate {self.cert} "
                "has expired or is not from its CA"
            )
        return None


def trust(context: ssl.SSLContext, ca: str) -> None:
    """Each certificate in the file is trusted, whether it is a root or an intermediate."""
    text = read_pem(ca, "CA", _CERTIFICATE).decode("ascii", errors="ignore")
    try:
        context.load_verify_locations(cadata=text)
    except OSError:
        raise ValueError(f"the CA file {ca} holds a damaged certificate") from None
    context.verify_flags |= _PARTIAL_CHAIN


def present(context: ssl.SSLContext, cert: str, key: str) -> None:
    """Without `key`, it is in the certificate's file."""
    read_pem(cert, "certificate", _CERTIFICATE)
    read_pem(key or cert, "key" if key else "certificate", b"PRIVATE KEY-----")

    def refuse_to_ask() -> str:
        raise ValueError(f"the key in {key or cert} has a passphrase; give one without")

    try:
        context.load_cert_chain(cert, key or None, refuse_to_ask)
    except OSError as error:
        reason = getattr(error, "reason", None)
        if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
            raise ValueError(
                f"the key in {key or cert} does not belong to the certificate in {cert}"
            ) from None
        why = reason.lower().replace("_", " ") if reason else "one of them is damaged"
        raise ValueError(f"cannot use the certificate in {cert} with its key: {why}") from None


def read_pem(path: str, what: str, label_end: bytes) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise ValueError(f"cannot read the {what} file {path}: {error.strerror}") from None
    if label_end not in content:
        wanted = label_end.decode().rstrip("-")
        raise ValueError(f"the {what} file {path} holds no {wanted} in PEM form")
    return content
