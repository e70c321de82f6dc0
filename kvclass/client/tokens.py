"""Tokens and the freeze."""

from collections.abc import Iterable
from typing import Unpack, cast

from kvclass.client.base import BaseClient, segment, without_none
from kvclass.client.shapes import Document, WriteOptions, WriteResult


class TokenMethods(BaseClient):
    def whoami(self) -> Document:
        return cast(Document, self._get("/whoami"))

    def tokens(self) -> list[Document]:
        return cast(list[Document], self._get("/token"))

    def create_token(
        self,
        name: str,
        scopes: str | Iterable[str],
        *,
        expires: str | None = None,
        most_affected: int | None = None,
        **options: Unpack[WriteOptions],
    ) -> Document:
        """The result's `token` is the secret. `most_affected` limits each write made with it."""
        scope = [scopes] if isinstance(scopes, str) else list(scopes)
        body = without_none(name=name, scope=scope, expires=expires, max_affected=most_affected)
        return cast(Document, self._write("POST", "/token", options, body))

    def revoke_token(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", "/token/" + segment(name), options)

    def freeze_status(self) -> Document:
        return cast(Document, self._get("/freeze"))

    def freeze(self, **options: Unpack[WriteOptions]) -> WriteResult:
        """Those whose writes are refused see the `comment`."""
        return self._write("PUT", "/freeze", options)

    def lift_freeze(self, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", "/freeze", options)
