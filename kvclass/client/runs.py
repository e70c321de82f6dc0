"""Hosts' runs."""

from typing import Any, cast

from kvclass.client.base import BaseClient, node_path
from kvclass.client.shapes import Document


class RunMethods(BaseClient):
    def runs(self, name: str) -> list[Document]:
        """The last 20, newest first."""
        return cast(list[Document], self._get(f"{node_path(name)}/run"))

    def add_run(self, name: str, status: str, **more: Any) -> Document:
        """`more` may have revision, store, noop, stale, duration, failed_class and message."""
        body = {"status": status, **more}
        return cast(Document, self._write("POST", f"{node_path(name)}/run", {}, body))

    def revision_runs(self, revision: int) -> Document:
        """Of the `hosts` that it changed, how many are `reporting`, `applied` and `failing`."""
        return cast(Document, self._get(f"/history/{revision:d}/runs"))
