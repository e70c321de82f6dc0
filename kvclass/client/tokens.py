"""Tokens, people, the audit trail and the freeze."""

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

    def rotate_token(
        self,
        name: str,
        *,
        overlap: str | None = None,
        expires: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> Document:
        """The result's `token` is the new secret. The old one works for `overlap`, such as 48h."""
        body = without_none(overlap=overlap, expires=expires)
        return cast(Document, self._write("POST", f"/token/{segment(name)}/rotate", options, body))

    def people(self) -> list[Document]:
        return cast(list[Document], self._get("/person"))

    def revoke_person(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", "/person/" + segment(name), options)

    def is_login_confirmed(self, key: str) -> bool:
        return bool(self._get("/session/login", key=key)["confirmed"])

    def sign_out(self) -> None:
        """Ends the session whose secret this client holds. A token goes on working."""
        self._write("DELETE", "/session", {})

    def audit(
        self,
        *,
        action: str | None = None,
        actor: str | None = None,
        subject: str | None = None,
        since: str | None = None,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Document]:
        """Events, newest first. For the next page, `before` is the last one's `id`."""
        filters = {"action": action, "actor": actor, "subject": subject, "since": since}
        return cast(list[Document], self._get("/audit", before=before, limit=limit, **filters))

    def freeze_status(self) -> Document:
        return cast(Document, self._get("/freeze"))

    def freeze(self, **options: Unpack[WriteOptions]) -> WriteResult:
        """Those whose writes are refused see the `comment`."""
        return self._write("PUT", "/freeze", options)

    def lift_freeze(self, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", "/freeze", options)
