"""A host's facts."""

from collections.abc import Mapping
from typing import Any, Unpack, cast

from kvclass.client.base import BaseClient, node_path
from kvclass.client.shapes import Document, WriteOptions, WriteResult


class FactMethods(BaseClient):
    def facts(self, name: str, *, full: bool = False) -> Document:
        """With `full`: `{fact, trusted, seen}`."""
        return cast(Document, self._get(f"{node_path(name)}/facts", view="full" if full else None))

    def put_facts(
        self,
        name: str,
        facts: Mapping[str, Any],
        *,
        source: str | None = None,
        **options: Unpack[WriteOptions],
    ) -> WriteResult:
        """Registers an unknown host. The reply's `matched` lists its rule groups.

        They replace the agent's facts, or with `source="puppet"` those that came from Puppet.
        """
        return self._write("PUT", f"{node_path(name)}/facts", options, facts, source=source)
