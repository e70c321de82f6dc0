"""The options of `kvclass serve` for signing people in."""

import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import click

from kvclass.cli.options import Decorated

if TYPE_CHECKING:
    from kvclass.web.config import OidcConfig

_OPTIONS = (
    click.option(
        "--oidc-issuer",
        metavar="URL",
        envvar="KVCLASS_OIDC_ISSUER",
        help="Sign people in through this OpenID Connect provider. Closes the gateway.",
    ),
    click.option(
        "--oidc-client-id",
        metavar="ID",
        envvar="KVCLASS_OIDC_CLIENT_ID",
        help="The gateway's id there. Its secret is read from KVCLASS_OIDC_CLIENT_SECRET.",
    ),
    click.option(
        "--group-scope",
        metavar="GROUP=SCOPE,...",
        multiple=True,
        envvar="KVCLASS_GROUP_SCOPES",
        help="Give scopes to the people in a group of the provider. May be repeated.",
    ),
    click.option(
        "--oidc-groups-claim",
        metavar="NAME",
        default="groups",
        envvar="KVCLASS_OIDC_GROUPS_CLAIM",
        help="The claim that lists a person's groups.",
    ),
    click.option(
        "--oidc-public-url",
        metavar="URL",
        envvar="KVCLASS_OIDC_PUBLIC_URL",
        help="The gateway's address in a browser, if a proxy serves it under a prefix.",
    ),
)


def sign_in_options(command: Decorated) -> Decorated:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def checked_oidc(
    issuer: str | None,
    client_id: str | None,
    grants: tuple[str, ...],
    groups_claim: str,
    public_url: str | None,
) -> "OidcConfig | None":
    from kvclass.access.group_scopes import parse_group_grant
    from kvclass.web.config import OidcConfig

    if issuer is None and client_id is None and not grants and not public_url:
        return None
    if not (issuer and client_id and grants):
        raise click.UsageError("sign-in needs --oidc-issuer, --oidc-client-id and --group-scope")
    if not _is_safe(issuer):
        raise click.UsageError("--oidc-issuer must be an https:// URL, or http:// on loopback")
    secret = os.environ.get("KVCLASS_OIDC_CLIENT_SECRET", "").strip()
    parsed = tuple(map(parse_group_grant, grants))
    return OidcConfig(issuer, client_id, secret, parsed, groups_claim, public_url or "")


def _is_safe(issuer: str) -> bool:
    try:
        parts = urlsplit(issuer)
    except ValueError:
        return False
    is_local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    return bool(parts.hostname) and parts.scheme in (("https", "http") if is_local else ("https",))
