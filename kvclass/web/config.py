"""How one gateway is set up."""

from dataclasses import dataclass

from kvclass import limits
from kvclass.store.connection import Address


@dataclass(frozen=True)
class GatewayConfig:
    address: Address
    cache_bytes: int = 1024 * limits.MIB
    history_revisions: int = limits.HISTORY_REVISIONS
    history_bytes: int = limits.HISTORY_BYTES
