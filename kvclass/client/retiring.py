"""Retired hosts."""

from typing import Unpack, cast

from kvclass.client.base import BaseClient, node_path
from kvclass.client.shapes import Document, WriteOptions, WriteResult


class RetiringMethods(BaseClient):
    def retire(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """The host leaves the fleet, and its lookups raise Retired."""
        return self._write("POST", node_path(name) + "/retire", options)

    def retire_matches(self, query: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """`hosts` is how many the query found."""
        return self._write("POST", "/retired", options, q=query)

    def reinstate(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        """With `force`, also without the parents that have gone since."""
        return self._write("POST", node_path(name) + "/reinstate", options)

    def retired(self, *, limit: int | None = None, after: str | None = None) -> list[Document]:
        return cast(list[Document], self._get("/retired", limit=limit, after=after))
