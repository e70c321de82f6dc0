"""Brings a mirror's files in line with the gateway. Only a sure, fresh answer changes one."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

from kvclass.host.api import Api
from kvclass.host.cache import Cache
from kvclass.host.enc import EncDocument
from kvclass.host.failures import Refused, Unreachable, is_unclassified
from kvclass.host.last_answers import STORE_HEADER, LastAnswers

_CONNECTIONS = 4  # One can look up while another waits for the disk.
_REFUSALS_SHOWN = 20
_FORM = EncDocument()


class Copies:
    def __init__(self, api: Api, cache: Cache) -> None:
        self._api = api
        self._cache = cache
        self._answers = LastAnswers(cache, api.url)
        self.has_synced = False
        self.refusals: list[str] = []  # Of the last sync: the hosts whose own lookup fails.

    def sync_all(self) -> str:
        """A host that is no longer listed is asked for too: only its own 404 removes it."""
        summary = self.sync(self._listed() | self._on_disk())
        self.has_synced = True
        return f"full sync: {summary}"

    def sync(self, names: set[str]) -> str:
        """Brings the copies of these hosts up to date, and gives a summary for the log."""
        ordered, stop = sorted(names), threading.Event()
        self.refusals = []
        shares = [ordered[start::_CONNECTIONS] for start in range(_CONNECTIONS)]
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            try:
                outcomes = list(pool.map(lambda share: self._sync_share(share, stop), shares))
            finally:
                stop.set()
        total = Counter(outcome for share in outcomes for outcome in share)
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

    def _on_disk(self) -> set[str]:
        """By each file's label, since the file of a long name has a shortened one."""
        names = set()
        for entry in os.scandir(self._cache.folder):
            if entry.name.startswith(f"{_FORM.key}+") and entry.is_file(follow_symlinks=False):
                with contextlib.suppress(OSError), open(entry.path, "rb") as file:
                    if label := re.fullmatch(rb"# \w+\+([!-~]+) \d+.*\n", file.readline(4096)):
                        names.add(unquote(label[1].decode()))
        return names

    def _sync_share(self, names: list[str], stop: threading.Event) -> list[str]:
        with contextlib.closing(self._api.connect()) as connection:
            return [self._sync_one(connection, n) for n in names if not stop.is_set()]

    def _sync_one(self, connection: http.client.HTTPConnection, name: str) -> str:
        api, asking = self._api, {"Accept": _FORM.media_type, "X-Kvclass-Copy": "true"}
        try:
            status, headers, body = api.exchange(connection, "GET", _FORM.path(name), asking)
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(f"no whole answer for {name} from {api.url}: {error}") from None
        if headers.get("x-kvclass-stale") == "true":
            raise Unreachable(f"{api.url} cannot reach its store, so its answers may be stale")
        mark = headers.get(STORE_HEADER, "")
        if is_unclassified(status, body):
            return "gone" if self._answers.drop(_FORM.key, name, mark) else "kept"
        if status == 409:  # That is about this host, and must not hold up the others.
            self.refusals.append(f"{name}: {api.failure(status, body)}")
            return "refused"
        if status != 200:
            failure = api.failure(status, body)
            kind = Refused if isinstance(failure, Refused) else Unreachable
            raise kind(f"{name}: {failure}")
        has_length = "content-length" in headers or headers.get("transfer-encoding") == "chunked"
        if not has_length or not _FORM.is_classification(body):
            raise Unreachable(f"{api.url} sent no whole classification for {name}")
        self._answers.keep(_FORM.key, name, body, mark, keep_old=True)
        return "current"
