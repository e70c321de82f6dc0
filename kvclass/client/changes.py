"""Stored changes, and the policy."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack, cast

from kvclass.client.base import BaseClient, node_path, segment
from kvclass.client.shapes import Document, WriteOptions, WriteResult


class ChangeMethods(BaseClient):
    def changes(
        self,
        state: str | Iterable[str] = (),
        *,
        limit: int | None = None,
        offset: int | None = None,
    ) -> list[Document]:
        """Those that last changed state first; 100 unless `limit` says otherwise."""
        states = state if isinstance(state, str) else ",".join(state)
        found = self._get("/change", state=states or None, limit=limit, offset=offset)
        return cast(list[Document], found)

    def change(self, change_id: str) -> Document:
        return cast(Document, self._get("/change/" + segment(change_id)))

    def change_effect(self, change_id: str, *, examples: int | None = None) -> Document:
        """What a change that is not yet whole would do now, with that many hosts a difference."""
        return cast(Document, self._get(f"/change/{segment(change_id)}/effect", examples=examples))

    def act_on_change(
        self,
        change_id: str,
        verb: str,
        *,
        comment: str | None = None,
        if_version: int | None = None,
    ) -> Document:
        """`verb` is approve, reject, pause, resume, promote or abort. Gives the change after it."""
        path = f"/change/{segment(change_id)}/{segment(verb)}"
        return cast(
            Document, self._write("POST", path, {"comment": comment}, if_version=if_version)
        )

    def temporary(self, name: str) -> list[Document]:
        """A node's own temporary edits: who made each, why, and until when."""
        return cast(list[Document], self._get(node_path(name) + "/temporary"))

    def policy(self) -> Document:
        return cast(Document, self._get("/policy"))

    def put_policy(self, policy: Mapping[str, Any], **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("PUT", "/policy", options, policy)
