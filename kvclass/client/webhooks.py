"""Webhooks."""

from collections.abc import Sequence
from typing import Unpack, cast

from kvclass.client.base import BaseClient, segment, without_none
from kvclass.client.shapes import Document, WriteOptions, WriteResult


def _path(name: str) -> str:
    return "/webhook/" + segment(name)


class WebhookMethods(BaseClient):
    def webhooks(self) -> list[Document]:
        return cast(list[Document], self._get("/webhook"))

    def webhook(self, name: str) -> Document:
        return cast(Document, self._get(_path(name)))

    def put_webhook(
        self,
        name: str,
        url: str,
        *,
        secret: str | None = None,
        classes: Sequence[str] = (),
        nodes: Sequence[str] = (),
        events: Sequence[str] = (),
        format: str = "json",
        paused: bool = False,
        **options: Unpack[WriteOptions],
    ) -> Document:
        """Without `secret`, a webhook keeps its own. A new one's is the result's `secret`."""
        body = without_none(url=url, secret=secret, format=format, paused=paused)
        body |= {"class": classes, "node": nodes, "event": events}
        return cast(Document, self._write("PUT", _path(name), options, body))

    def delete_webhook(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", _path(name), options)

    def test_webhook(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("POST", _path(name) + "/test", options)
