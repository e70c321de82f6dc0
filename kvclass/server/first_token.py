"""The admin token that a closed gateway makes on a store that has never had one."""

import contextlib
import logging
import os
import re

from kvclass.access.scopes import ADMIN, Principal
from kvclass.errors import Invalid
from kvclass.store.audit import Audit
from kvclass.store.connection import Address
from kvclass.store.store import Store
from kvclass.store.tokens import Tokens

VARIABLE = "KVCLASS_ADMIN_TOKEN"
_SHORTEST = 16

log = logging.getLogger(__name__)


def chosen_secret() -> str | None:
    secret = os.environ.get(VARIABLE, "").strip()
    # Basic credentials end their name at a colon.
    if secret and (len(secret) < _SHORTEST or ":" in secret or not re.fullmatch("[!-~]+", secret)):
        raise Invalid(
            f"{VARIABLE} needs {_SHORTEST} or more printable ASCII characters, with no space or "
            "colon; `openssl rand -hex 32` makes a good one"
        )
    return secret or None


async def ensure(address: Address) -> None:
    chosen = chosen_secret()
    async with contextlib.aclosing(Store(address)) as store:
        secret = await Tokens(store).create_first(Principal(ADMIN, (ADMIN,)), "serve", chosen)
        if secret:
            await Audit(store, durable=False).record("serve", "token.create", ADMIN, scope=[ADMIN])
    if secret and chosen:
        log.info("created the token %r from %s", ADMIN, VARIABLE)
    elif secret:
        print(f"kvclass made an admin token, and shows it only this once: {secret}", flush=True)
    elif chosen:
        log.info("%s is not used, since this store has had tokens before", VARIABLE)
