"""Why a node resolves as it does."""

from collections.abc import Sequence
from typing import cast

from kvclass.client.base import BaseClient, node_path, without_none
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

    def inherited(
        self,
        parent: str | Sequence[str] = (),
        *,
        name: str | None = None,
        kind: str = "host",
        attribute: Document | None = None,
    ) -> Document:
        """What a node would inherit from these parents. It need not exist; nothing is stored."""
        parents = [parent] if isinstance(parent, str) else list(parent)
        draft = without_none(node_id=name, kind=kind, parent=parents, attribute=attribute)
        return cast(Document, self._ask("/inherited", draft))
