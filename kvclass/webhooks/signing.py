"""Secrets and signatures, as the Standard Webhooks specification has them."""

import base64
import contextlib
import hmac
import secrets
import time

from kvclass.errors import Invalid

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def key_of(secret: str) -> bytes:
    with contextlib.suppress(ValueError):
        key = base64.b64decode(secret.removeprefix(_PREFIX), validate=True)
        if 24 <= len(key) <= 64:
            return key
    raise Invalid(
        f"secret must be {_PREFIX} and then 24 to 64 bytes in base64; leave it out to have one made"
    )


def headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signature = hmac.digest(key_of(secret), f"{message_id}.{now}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
