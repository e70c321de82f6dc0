"""Why a node resolves as it does."""

from typing import cast

from kvclass.client.base import BaseClient, node_path
from kvclass.client.shapes import Document


class ExplainMethods(BaseClient):
    def explain(
        self,
        name: str,
        key: str | None = None,
        *,
        class_name: str | None = None,
        at: int | str | None = None,
    ) -> Document:
        """Who won each class and value. `at` is a revision, a time, or an age such as "2h"."""
        query = {"key": key, "class": class_name, "at": at}
        return cast(Document, self._get(node_path(name) + "/explain", **query))

    def cancelled(self, name: str) -> list[str]:
        """The classes that the node's parents cancel."""
        return cast(list[str], self._get(node_path(name) + "/cancelled"))
