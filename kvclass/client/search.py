"""Searches, reports and saved reports."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar, Unpack, cast

from kvclass.client.base import BaseClient, segment, with_query, without_none
from kvclass.client.shapes import Document, WriteOptions, WriteResult
from kvclass.model import names

T = TypeVar("T")


class Matches(list[T]):
    """A list, with the gateway's warnings about the query: a field that no node has, for one."""

    def __init__(self, items: Iterable[T], warning: list[str]) -> None:
        super().__init__(items)
        self.warning = warning


class SearchMethods(BaseClient):
    def search(
        self,
        query: str = "",
        *,
        fields: Iterable[str] | None = None,
        kind: str | None = None,
        limit: int | None = None,
        after: str | None = None,
        at: int | str | None = None,
    ) -> Matches[Document]:
        """Resolved entries by name; with `fields`, rows of `name` and those fields."""
        columns = None if fields is None else _commas(fields)
        return self._matches(q=query, fields=columns, kind=kind, at=at, limit=limit, after=after)

    def search_names(
        self,
        query: str = "",
        *,
        kind: str | None = None,
        limit: int | None = None,
        after: str | None = None,
        at: int | str | None = None,
    ) -> Matches[str]:
        return self._matches(q=query, view="names", kind=kind, at=at, limit=limit, after=after)

    def search_count(
        self, query: str = "", *, kind: str | None = None, at: int | str | None = None
    ) -> Document:
        """`count`, and `warning` if there is any."""
        return cast(Document, self._get("/search", q=query, view="count", kind=kind, at=at))

    def report(
        self,
        by: Iterable[str],
        query: str = "",
        *,
        kind: str | None = None,
        at: int | str | None = None,
    ) -> Document:
        """`total`, and under `row` a count for each combination of values."""
        return cast(Document, self._get("/report", by=_commas(by), q=query, kind=kind, at=at))

    def saved_reports(self) -> list[Document]:
        return cast(list[Document], self._get("/report/saved"))

    def saved_report(self, name: str) -> Document:
        return cast(Document, self._get(_report_path(name)))

    def run_report(self, name: str, *, at: int | str | None = None) -> Document:
        return cast(Document, self._get(_report_path(name) + "/result", at=at))

    def save_report(
        self,
        name: str,
        by: Iterable[str],
        query: str = "",
        *,
        kind: str | None = None,
        description: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        body = without_none(by=_commas(by), q=query, kind=kind, description=description)
        return self._write("PUT", _report_path(name), options, body)

    def delete_report(self, name: str, **options: Unpack[WriteOptions]) -> WriteResult:
        return self._write("DELETE", _report_path(name), options)

    def _matches(self, **query: object) -> Matches[Any]:
        reply = self._transport.read(with_query("/search", query))
        escaped = [text for name, text in reply.fields if name == "x-kvclass-warning"]
        return Matches(reply.json(), [_unescaped(warning) for warning in escaped])


def _unescaped(warning: str) -> str:
    try:
        return str(json.loads(warning if warning.startswith('"') else f'"{warning}"'))
    except ValueError:  # A proxy joined several headers.
        return warning


def _commas(fields: Iterable[str]) -> str:
    return fields if isinstance(fields, str) else ",".join(fields)


def _report_path(name: str) -> str:
    return "/report/saved/" + segment(names.plain_name(name, "a report's name"))
