"""Brings a mirror's files in line with the gateway. Only a sure, fresh answer changes one."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

from kvclass.host.api import Api
from kvclass.host.cache import Cache
from kvclass.host.enc import EncDocument
from kvclass.host.failures import Unreachable, is_unclassified
from kvclass.host.last_answers import STORE_HEADER, LastAnswers
from kvclass.host.transport import whole

if TYPE_CHECKING:
    from collections.abc import Iterator

_BATCH = 500
_REFUSALS_SHOWN = 20
_FORM = EncDocument()


class _Answer(NamedTuple):
    name: str
    status: int
    body: bytes
    mark: str


class Copies:
    def __init__(self, api: Api, cache: Cache) -> None:
        self._api = api
        self._cache = cache
        self._answers = LastAnswers(cache, api.url)
        self.has_synced = False
        self.refusals: list[str] = []  # Of the last sync: the hosts whose own lookup fails.

    def sync_all(self) -> str:
        """A host that is no longer listed is asked for too: only its own 404 removes it."""
        self._cache.drop_old_drafts()
        listed = self._listed()
        summary = self.sync(listed | self._on_disk(listed))
        self.has_synced = True
        return f"full sync: {summary}"

    def sync(self, names: set[str]) -> str:
        """Brings the copies of these hosts up to date, and gives a summary for the log."""
        ordered = sorted(names)
        total: Counter[str] = Counter()
        self.refusals = []
        batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
        with ThreadPoolExecutor(1) as pool:  # It asks for a batch while the last one is written.
            asked = pool.submit(self._ask, batches[0] if batches else [])
            for batch in [*batches[1:], []]:
                answers = asked.result()
                asked = pool.submit(self._ask, batch)
                self._store(answers, total)
        kept = f", {total['kept']:,} kept since another store gave them" if total["kept"] else ""
        refused = f", {total['refused']:,} refused" if total["refused"] else ""
        summary = f"{total['current']:,} current, {total['gone']:,} gone{kept}{refused}"
        return "\n  ".join([summary, *sorted(self.refusals)[:_REFUSALS_SHOWN]])

    def _listed(self) -> set[str]:
        names: set[str] = set()
        query = "kind=host&view=names"
        while query:
            status, headers, body = self._api.request("GET", f"/node?{query}")
            if status != 200:
                raise self._api.failure(status, body)
            try:
                page = json.loads(body)
            except ValueError:
                page = None
            if not isinstance(page, list) or not all(isinstance(name, str) for name in page):
                raise Unreachable(f"{self._api.url} sent something that is not a list of hosts")
            names.update(page)
            following = re.search(r'<([^>]*)>;\s*rel="?next', headers.get("link", ""))
            query = urlsplit(following[1]).query if following else ""
        return names

    def _on_disk(self, known: set[str]) -> set[str]:
        """The other hosts, by each file's label, since a long name is shortened in the file's."""
        names, start = set(), f"{_FORM.key}+"
        for entry in os.scandir(self._cache.folder):
            is_other = entry.name.startswith(start) and entry.name[len(start) :] not in known
            if is_other and entry.is_file(follow_symlinks=False):
                with contextlib.suppress(OSError), open(entry.path, "rb") as file:
                    if label := re.fullmatch(rb"# \w+\+([!-~]+) \d+.*\n", file.readline(4096)):
                        names.add(unquote(label[1].decode()))
        return names

    def _ask(self, names: list[str]) -> list[_Answer]:
        """All at once, which takes the scope enc. A host that this leaves out is asked alone."""
        if not names:
            return []
        status, headers, body = self._api.request("POST", "/enc", {"host": names})
        texts = _texts_in(body) if status == 200 else {}
        mark = headers.get(STORE_HEADER, "")
        answers = [
            _Answer(name, 200, texts[name].encode(), mark) for name in names if name in texts
        ]
        return [*answers, *self._ask_each([name for name in names if name not in texts])]

    def _ask_each(self, names: list[str]) -> Iterator[_Answer]:
        gateway, asking = self._api.gateway, {"Accept": _FORM.media_type, "X-Kvclass-Copy": "true"}
        connection = None
        with contextlib.ExitStack() as opened:
            for name in names:
                try:
                    if not (connection and connection.is_reusable()):
                        opened.close()
                        connection = opened.enter_context(gateway.connect())
                        connection.max_bytes = gateway.max_bytes
                    reply = gateway.ask(connection, "GET", _FORM.path(name), asking)
                    body = whole(connection, reply).body
                except OSError as error:
                    raise Unreachable(f"{name}: {gateway.unreachable(error)}") from None
                if reply.headers.get("x-kvclass-stale") == "true":
                    raise Unreachable(
                        f"{gateway.url} cannot reach its store, so its answers may be stale"
                    )
                # A 409 is about this host, and must not hold up the others.
                if reply.status not in (200, 409) and not is_unclassified(reply.status, body):
                    failure = self._api.failure(reply.status, body)
                    raise type(failure)(f"{name}: {failure}")
                yield _Answer(name, reply.status, body, reply.headers.get(STORE_HEADER, ""))

    def _store(self, answers: list[_Answer], total: Counter[str]) -> None:
        by_store: dict[str, dict[str, bytes]] = {}
        for name, status, body, mark in answers:
            if status == 409:
                self.refusals.append(f"{name}: {self._api.failure(status, body)}")
                total["refused"] += 1
            elif status != 200:
                total["gone" if self._answers.drop(_FORM.key, name, mark) else "kept"] += 1
            elif _FORM.is_classification(body):
                by_store.setdefault(mark, {})[name] = body
            else:
                raise Unreachable(f"{self._api.url} sent no classification for {name}")
        for mark, bodies in by_store.items():
            self._answers.keep_all(_FORM.key, bodies, mark)
            total["current"] += len(bodies)


def _texts_in(body: bytes) -> dict[str, str]:
    try:
        return {name: text for name, text in json.loads(body).items() if isinstance(text, str)}
    except (ValueError, AttributeError):
        return {}
