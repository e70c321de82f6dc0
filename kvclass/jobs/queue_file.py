"""Reads `queue.yaml`, and finds all of its mistakes."""

from typing import Any, NamedTuple

import yaml

from kvclass.errors import Invalid
from kvclass.formats import source, yaml_tree
from kvclass.formats.source import Mistake
from kvclass.formats.yaml_typing import YamlTyper
from kvclass.jobs.settings import Settings, read_settings
from kvclass.model import limits

_TEXT_KEYS = ("when", "on", "description")
_SOUND = {"when": "class:any"}


class QueueFile(NamedTuple):
    settings: Settings | None  # None with any mistake.
    mistakes: list[tuple[int, str]]  # Each with its line.


def read_queue_file(data: bytes) -> QueueFile:
    keys = _KeyLines()
    try:
        trees = list(yaml_tree.trees(source.decode(data), limits.DOCUMENT_BYTES, keys.see))
        if len(trees) > 1:
            raise Mistake(
                "a second YAML document starts here; a folder is one queue", trees[1].place
            )
        tree = trees[0] if trees else yaml_tree.Tree({})
        given = YamlTyper(_TEXT_KEYS).document(tree.root, tree.place)
    except Mistake as mistake:
        return QueueFile(None, [(mistake.line, mistake.cause)])
    mistakes = [(mistake.line, mistake.cause) for mistake in tree.mistakes]
    # read_settings stops at its first mistake, so it is asked about each key alone.
    trials: dict[str, object] = {"": given}
    if isinstance(given, dict):
        trials = {key: {**_SOUND, key: value} for key, value in {"when": None, **given}.items()}
        if "on" in given and given["on"] is None:
            cause = "`on` has no value; list its events, or write [] to run the queue only by hand"
            mistakes.append((keys.lines.get("on", 1), cause))
    for key, trial in trials.items():
        try:
            read_settings(trial)
        except Invalid as error:
            mistakes.append((keys.lines.get(key, 1), error.detail.partition("\n")[0]))
    return QueueFile(None, sorted(mistakes)) if mistakes else QueueFile(read_settings(given), [])


class _KeyLines:
    """Notes where each key of the top mapping stands, as the parser passes it."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self._depth = 0
        self._at_key = False

    def see(self, event: Any) -> None:
        if self._depth == 1 and isinstance(event, yaml.NodeEvent):
            self._at_key = not self._at_key
            if self._at_key and isinstance(event, yaml.ScalarEvent):
                self.lines[event.value] = event.start_mark.line + 1  # type: ignore[union-attr]
        self._depth += isinstance(event, yaml.CollectionStartEvent)
        self._depth -= isinstance(event, yaml.CollectionEndEvent)
