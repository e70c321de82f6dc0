"""The Puppet code of each environment."""

from typing import Unpack, cast

from kvclass.client.base import BaseClient, segment
from kvclass.client.shapes import Document, WriteOptions, WriteResult


def _path(name: str) -> str:
    return "/environment/" + segment(name)


class EnvironmentMethods(BaseClient):
    def environments(self) -> list[Document]:
        return cast(list[Document], self._get("/environment"))

    def environment(self, name: str) -> Document:
        return cast(Document, self._get(_path(name)))

    def put_environment(
        self, name: str, code: Document, **options: Unpack[WriteOptions]
    ) -> WriteResult:
        """`code` has `class` and `alias`. Writes are checked against it from then on."""
        return self._write("PUT", _path(name), options, code)

    def delete_environment(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", _path(name), options)

    def check_environment(self, name: str, code: Document) -> Document:
        """The hosts that this code would break, by cause. Stores nothing."""
        return cast(Document, self._write("POST", _path(name) + "/check", {}, code))
