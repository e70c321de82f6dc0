"""Lint, and the report of exceptions."""

from typing import cast

from kvclass.client.base import BaseClient
from kvclass.client.shapes import Document


class LintMethods(BaseClient):
    def lint(self) -> list[Document]:
        return cast(list[Document], self._get("/lint"))

    def exceptions(self, *, limit: int | None = None, after: str | None = None) -> list[Document]:
        """Where hosts depart from their groups. `limit` and `after` count and name hosts."""
        return cast(list[Document], self._get("/report/exceptions", limit=limit, after=after))
