"""How one gateway is set up."""

from dataclasses import dataclass, field

from kvclass.access.certificate_scopes import Grant
from kvclass.access.group_scopes import GroupGrant
from kvclass.model import limits
from kvclass.store.connection import Address
from kvclass.web.counters import Row

# Room for a whole fleet that reconnects at once. The kernel lowers it to its own limit.
BACKLOG = 65_535


@dataclass(frozen=True)
class TlsConfig:
    """The paths of PEM files, with "" for none."""

    cert: str
    key: str = ""
    ca: str = ""  # Asks clients for a certificate.
    crl: str = ""
    grants: tuple[Grant, ...] = ()


@dataclass(frozen=True)
class OidcConfig:
    issuer: str
    client_id: str
    secret: str = field(repr=False)  # Empty for a public client.
    grants: tuple[GroupGrant, ...]
    groups_claim: str
    public_url: str  # Empty for the origin of each request.


@dataclass(frozen=True)
class GatewayConfig:
    address: Address
    on_loopback: bool = True
    closed: bool = False  # Needs a credential even before the first token exists.
    no_auth: bool = False  # Until that token exists, every caller is an admin.
    tls: TlsConfig | None = None
    oidc: OidcConfig | None = None
    access_log: str = ""
    log_format: str = "text"
    cache_bytes: int = limits.CACHE_BYTES
    history_revisions: int = limits.HISTORY_REVISIONS
    history_bytes: int = limits.HISTORY_BYTES
    counter_row: Row | None = None  # Only for one of several workers.
