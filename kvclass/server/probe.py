"""The container's health check, for an image that has no curl."""

import contextlib
import http.client
import os
import ssl
import sys

_TIMEOUT_SECONDS = 4


def _status(connection: http.client.HTTPConnection) -> int:
    with contextlib.closing(connection):
        connection.request("GET", "/readyz")
        return connection.getresponse().status


def _ask(port: int) -> int:
    try:
        return _status(http.client.HTTPConnection("127.0.0.1", port, _TIMEOUT_SECONDS))
    except (ConnectionResetError, http.client.BadStatusLine):  # It speaks TLS.
        pass
    # Its certificate is not for 127.0.0.1, and the probe sends no secret.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return _status(
        http.client.HTTPSConnection("127.0.0.1", port, timeout=_TIMEOUT_SECONDS, context=context)
    )


def main() -> None:
    port = int(os.environ.get("KVCLASS_LISTEN_PORT") or 8150)
    try:
        status = _ask(port)
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"no gateway answers on port {port}: {error}")
    if status != 200:
        sys.exit(f"/readyz answered {status}")


if __name__ == "__main__":
    main()
