"""The container's health check, for an image that has no curl."""

import http.client
import os
import sys


def main() -> None:
    port = int(os.environ.get("KVCLASS_LISTEN_PORT") or 8150)
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=4)
    try:
        connection.request("GET", "/readyz")
        status = connection.getresponse().status
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"no gateway answers on port {port}: {error}")
    if status != 200:
        sys.exit(f"/readyz answered {status}")


if __name__ == "__main__":
    main()
