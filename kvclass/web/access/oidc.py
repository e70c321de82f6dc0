"""Asks an OpenID Connect provider who someone is: the code flow, with PKCE.

Nothing of the provider's is kept between requests, so new keys and addresses hold at once.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
import msgspec
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from kvclass.errors import Unauthenticated, Unavailable
from kvclass.model.nodes import Document
from kvclass.web.config import OidcConfig

_SECONDS = 10
_CLOCK_SKEW_SECONDS = 60
_ALGORITHMS = [f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)]
# Anyone can begin a sign-in, and must not use up the sockets that lookups need.
_AT_ONCE = asyncio.Semaphore(8)


class Attempt(NamedTuple):
    """The secrets of one sign-in. The browser keeps them, so any gateway can finish it."""

    state: str
    nonce: str
    verifier: str

    @classmethod
    def new(cls) -> "Attempt":
        return cls(*(secrets.token_urlsafe(32) for _ in cls._fields))


class _Metadata(msgspec.Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str = ""
    scopes_supported: tuple[str, ...] = ()
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class _Tokens(msgspec.Struct):
    id_token: str
    access_token: str


async def authorization_url(config: OidcConfig, attempt: Attempt, callback: str) -> str:
    async with _asking(config) as (_, provider):
        # Some providers want this scope for the claim, and others refuse it.
        groups = ["groups"] if "groups" in provider.scopes_supported else []
        return prepare_grant_uri(
            provider.authorization_endpoint,
            config.client_id,
            "code",
            redirect_uri=callback,
            scope=["openid", "profile", "email", *groups],
            state=attempt.state,
            nonce=attempt.nonce,
            code_challenge=create_s256_code_challenge(attempt.verifier),
            code_challenge_method="S256",
        )


async def claims_for(config: OidcConfig, attempt: Attempt, callback: str, code: str) -> Document:
    """What the provider vouches for about the person who was given `code`."""
    async with _asking(config) as (http, provider):
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": callback}
        form["code_verifier"], headers = attempt.verifier, {}
        if not config.secret:
            form["client_id"] = config.client_id
        elif "client_secret_basic" in provider.token_endpoint_auth_methods_supported:
            pair = (quote(part, safe="") for part in (config.client_id, config.secret))
            headers["Authorization"] = aiohttp.encode_basic_auth(*pair)
        else:
            form |= {"client_id": config.client_id, "client_secret": config.secret}
        reply = await _json(http, "POST", provider.token_endpoint, data=form, headers=headers)
        tokens = msgspec.convert(reply, _Tokens)
        claims = _verified(config, attempt, tokens, await _json(http, "GET", provider.jwks_uri))
        if config.groups_claim in claims or not provider.userinfo_endpoint:
            return claims
        bearer = {"Authorization": f"Bearer {tokens.access_token}"}
        more: Document = await _json(http, "GET", provider.userinfo_endpoint, headers=bearer)
        if more.get("sub") != claims["sub"]:
            raise Unauthenticated("the provider's user info is about someone else")
        return more | claims


def _verified(config: OidcConfig, attempt: Attempt, tokens: _Tokens, keys: Any) -> Document:
    registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
    try:
        token = jwt.decode(tokens.id_token, KeySet.import_key_set(keys), registry=registry)
        CodeIDToken(
            token.claims,
            token.header,
            {"iss": {"values": [config.issuer]}, "aud": {"values": [config.client_id]}},
            {
                "client_id": config.client_id,
                "nonce": attempt.nonce,
                "access_token": tokens.access_token,
            },
        ).validate(leeway=_CLOCK_SKEW_SECONDS)
    except (JoseError, KeyError, ValueError) as error:
        raise Unauthenticated(f"the provider's ID token is not valid ({error})") from None
    return token.claims


@contextlib.asynccontextmanager
async def _asking(config: OidcConfig) -> AsyncIterator[tuple[aiohttp.ClientSession, _Metadata]]:
    discovery = f"{config.issuer.rstrip('/')}/.well-known/openid-configuration"
    try:
        async with asyncio.timeout(_SECONDS), _AT_ONCE, aiohttp.ClientSession() as http:
            provider = msgspec.convert(await _json(http, "GET", discovery), _Metadata)
            if provider.issuer != config.issuer:
                raise Unavailable(
                    f"the provider calls itself {provider.issuer!r:.200}, "
                    f"but --oidc-issuer is {config.issuer!r}"
                )
            yield http, provider
    except (aiohttp.ClientError, TimeoutError) as error:
        cause = str(error) or f"no answer in {_SECONDS} s"
        raise Unavailable(f"the sign-in provider is away ({cause}); tokens still work") from None
    except msgspec.MsgspecError as error:
        raise Unavailable(f"the sign-in provider's answer cannot be used ({error})") from None


async def _json(http: aiohttp.ClientSession, method: str, url: str, **options: Any) -> Any:
    async with http.request(method, url, allow_redirects=False, **options) as response:
        if method != "POST" or response.status not in (400, 401):
            response.raise_for_status()
        document = msgspec.json.decode(await response.read(), type=dict)
    if "error" in document:
        raise Unauthenticated(f"the provider refuses the sign-in: {document['error']!s:.100}")
    return document
