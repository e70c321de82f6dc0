"""Past revisions, and undoing them."""

from typing import Unpack, cast

from kvclass.client.base import BaseClient, class_path, segment
from kvclass.client.shapes import Document, WriteOptions, WriteResult


class HistoryMethods(BaseClient):
    def history(
        self,
        *,
        node: str | None = None,
        class_name: str | None = None,
        actor: str | None = None,
        since: int | str | None = None,
        change_id: str | None = None,
        limit: int | None = None,
        before: int | None = None,
        items: int | None = None,
    ) -> list[Document]:
        """Newest first. For the next page, give the last revision seen as `before`.

        `items` cuts each revision's `change` to that many, and `more` then counts the rest.
        """
        query = {"node": node, "class": class_name, "actor": actor, "change_id": change_id}
        found = self._get("/history", **query, since=since, limit=limit, before=before, items=items)
        return cast(list[Document], found)

    def class_counts(
        self, name: str, *, since: int | str | None = None, limit: int | None = None
    ) -> list[Document]:
        """The class's number of hosts after each revision that changed them, newest first."""
        found = self._get(class_path(name) + "/count", since=since, limit=limit)
        return cast(list[Document], found)

    def revision(
        self, revision: int, *, items: int | None = None, reverted: bool = False
    ) -> Document:
        """With `reverted`, `reverted_by` names the revert that undid it, if there is one."""
        return cast(Document, self._get(_revision_path(revision), items=items, reverted=reverted))

    def revert(self, revision: int, **options: Unpack[WriteOptions]) -> WriteResult:
        """Undo a revision and all that share its `change_id`. May raise ChangedSince."""
        return self._write("POST", _revision_path(revision) + "/revert", options)


def _revision_path(revision: int) -> str:
    return "/history/" + segment(str(revision))
