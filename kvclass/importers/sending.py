"""Sends a plan in batches. Each batch is atomic; an import of several is not."""

import contextlib
import uuid
from collections.abc import Callable, Iterator, Sequence

import orjson

from kvclass.client import Client, WriteOptions, WriteResult
from kvclass.errors import Forbidden, KvclassError, NeedsApproval, PreconditionFailed, TooLarge
from kvclass.formats.files import Located
from kvclass.importers.plan import Plan
from kvclass.model import limits

_MOST_PLANS = 8
_TERMS = ("propose", "start", "until", "stages")
_UNLIMITED = WriteOptions(max_affected=None, if_effect=None)


class Sender:
    """After a failure, `written` and `total` say how far the import came."""

    def __init__(
        self,
        client: Client,
        plan: Plan,
        on_progress: Callable[[int], None],
        plan_again: Callable[[], Plan] | None = None,
    ) -> None:
        self._plan_again = plan_again
        self._client = client
        self._plan = plan
        self._on_progress = on_progress
        self.change_id = uuid.uuid4().hex
        self.written = 0
        self.total = WriteResult(
            revision=0,
            changed=False,
            warning=[],
            created=0,
            updated=0,
            deleted=0,
            unchanged=plan.unchanged,
        )

    def send(self, options: WriteOptions) -> WriteResult:
        """Plans again when a guarded node has changed since the plan was made."""
        for _ in range(_MOST_PLANS - 1):
            try:
                return self._send_plan(options)
            except PreconditionFailed:
                if not self._plan_again:
                    raise
            self._plan, total = self._plan_again(), self.total
            done = total["created"] + total["updated"]
            total["unchanged"] = max(0, self._plan.unchanged - done)
        return self._send_plan(options)

    def _send_plan(self, options: WriteOptions) -> WriteResult:
        """`max_affected` and `if_effect` hold for the plan as a whole."""
        parts = list(batches(self._plan.writes))
        if any(map(options.get, _TERMS)):
            return self._send_whole(options, in_steps=len(parts) > 1)
        if len(parts) > 1 and self._is_staged_by_policy(options):
            return self._send_whole(options, in_steps=True)
        if self._plan.source and len(parts) > 1 and not options.get("force"):
            preview(self._client, self._plan, options)  # Drift in the last batch stops the first.
        if any(options.get(limit) is not None for limit in _UNLIMITED):
            self.total["affected"] = preview(self._client, self._plan, options)["affected"]
            if len(parts) > 1:  # A state in between may differ for hosts that end as they were.
                options = options | _UNLIMITED
        for batch in parts:
            self._send(batch, {**options, "change_id": options.get("change_id") or self.change_id})
        return self.total

    def _send_whole(self, options: WriteOptions, *, in_steps: bool) -> WriteResult:
        """As one stored change."""
        try:
            result = self._batch(self._plan.writes, options, in_steps)
        except TooLarge:
            if in_steps:
                raise
            result = self._batch(self._plan.writes, options, in_steps=True)
        self._record(result, self._plan.writes)
        return result | self.total

    def _is_staged_by_policy(self, options: WriteOptions) -> bool:
        """Raises if it needs approval. The gateway sees one batch at a time, and each may pass."""
        with contextlib.suppress(Forbidden):
            if not self._client.policy():
                return False
        whole = preview(self._client, self._plan, options)
        if cause := whole.get("needs_approval"):
            raise NeedsApproval(f"this import needs approval: {cause}")
        return "stages" in whole

    def _batch(
        self, batch: Sequence[Located], options: WriteOptions, in_steps: bool = False
    ) -> WriteResult:
        documents, source = [source.document for source in batch], self._plan.source
        return self._client.batch(
            documents, source=source, from_export=True, in_steps=in_steps, **options
        )

    def _send(self, batch: Sequence[Located], options: WriteOptions) -> None:
        try:
            result = self._batch(batch, options)
        except KvclassError as error:
            if len(batch) == 1:
                error.detail = f"{batch[0].where}: {error.detail}"
            if len(batch) <= 1 or not isinstance(error, TooLarge):
                raise
        else:
            self._record(result, batch)
            return
        if len(batch) == len(self._plan.writes) and self._is_staged_by_policy(options):
            self._send_whole(options, in_steps=True)
            return
        half = len(batch) // 2
        options = options | _UNLIMITED
        self._send(batch[:half], options)
        self._send(batch[half:], options)

    def _record(self, result: WriteResult, batch: Sequence[Located]) -> None:
        _count_settings(result, batch)
        total = self.total
        if "state" in result:
            total["change_id"], total["state"] = result["change_id"], result["state"]
        total["revision"] = result["revision"]
        total["changed"] |= result["changed"]
        total["warning"] += result["warning"]
        total["unchanged"] += len(batch)
        for count in ("created", "updated", "deleted"):
            total[count] += result[count]
            total["unchanged"] -= result[count]
        self.written += len(batch)
        self._on_progress(self.written)


def preview(client: Client, plan: Plan, options: WriteOptions) -> WriteResult:
    """The dry run of the whole plan, however many batches it needs."""
    documents = [source.document for source in plan.writes]
    result = client.preview_batch(documents, source=plan.source, from_export=True, **options)
    _count_settings(result, plan.writes)
    written = result["created"] + result["updated"] + result["deleted"]
    result["unchanged"] = plan.unchanged + len(documents) - written
    return result


def _count_settings(result: WriteResult, sent: Sequence[Located]) -> None:
    if result["changed"]:  # The gateway counts only nodes.
        result["updated"] += sum("node_id" not in source.document for source in sent)


def batches(writes: Sequence[Located]) -> Iterator[Sequence[Located]]:
    """Always at least one, so that even an import with nothing to do learns the revision."""
    start, size = 0, len("[]")
    for position, source in enumerate(writes):
        needed = len(orjson.dumps(source.document)) + len(",")
        if position - start == limits.BATCH_DOCUMENTS or size + needed > limits.BATCH_BYTES:
            yield writes[start:position]
            start, size = position, len("[]")
        size += needed
    yield writes[start:]
