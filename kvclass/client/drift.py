"""What others changed on the nodes of sources."""

from typing import cast

from kvclass.client.base import BaseClient
from kvclass.client.shapes import Document


class DriftMethods(BaseClient):
    def drift(self, *, source: str | None = None, node: str | None = None) -> list[Document]:
        """By node and key, since the source last imported that node; with who and when."""
        return cast(list[Document], self._get("/drift", source=source, node=node))
