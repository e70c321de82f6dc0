"""Client certificates."""

from aiohttp import web

from kvclass.access.scopes import Principal
from kvclass.web.config import GatewayConfig


def certificate_holder(request: web.Request, config: GatewayConfig) -> Principal | None:
    """None on a connection without a verified certificate."""
    return None
