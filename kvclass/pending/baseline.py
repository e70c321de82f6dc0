"""What a waiting change rests on, so that it can be checked again when it is made."""

from collections.abc import Iterator

import msgspec

from kvclass.changes.base import Outlook
from kvclass.changes.edits import Edits
from kvclass.errors import Conflict, some
from kvclass.inheritance import flat
from kvclass.inheritance.graph import Graph

_GROWTH = 1.1


class Baseline(msgspec.Struct):
    revision: int
    found: Edits  # The declarations that it edits as they were, and always each node's kind.
    classes: list[str]  # Those of them that were listed.
    kinds: list[tuple[str, str, str]]  # Of difference.

    @classmethod
    def of(cls, outlook: Outlook, keys: dict[str, list[str]], revision: int) -> "Baseline":
        found, classes = {}, set[str]()
        for subject, edited in keys.items():
            texts = flat.of_subject(outlook.before, subject)
            found[subject] = {key: texts.get(key) for key in (*edited, "kind")}
            classes.update(key.split("\t")[1] for key in edited if _is_of_class(key))
            if subject.startswith("class/"):
                classes.add(subject.removeprefix("class/"))
        listed = sorted(classes & outlook.before.class_settings.keys())
        return cls(revision, found, listed, sorted(_kinds(outlook)))

    def check(self, graph: Graph) -> None:
        """Refuses to go on if any of it has changed."""
        if gone := [name for name in self.classes if name not in graph.class_settings]:
            raise Conflict(f"the class {some(gone)} was deleted after this was sent")
        _refuse(list(self._changed(graph)))

    def check_covers(self, keys: dict[str, list[str]]) -> None:
        """Anything else that the write would now edit is someone's later work."""
        _refuse(
            [
                _told(subject, key)
                for subject, edited in keys.items()
                for key in edited
                if key not in self.found.get(subject, ()) and key != "unclassified"
            ]
        )

    def outgrown(self, outlook: Outlook, approved: int) -> str | None:
        """How the effect now goes beyond what was approved, if it does."""
        new = _kinds(outlook).difference(self.kinds)
        told = [it["summary"] for it in outlook.found.difference if _kind(it) in new]
        if told:
            return f"it would now make a new kind of difference: {some(told, 3, '; ')}"
        if (affected := len(outlook.found.affected)) > approved * _GROWTH:
            return f"it would now affect {affected:,} hosts, and {approved:,} were approved"
        return None

    def _changed(self, graph: Graph) -> Iterator[str]:
        for subject, was in self.found.items():
            now = flat.of_subject(graph, subject)
            if "unclassified" in now and was["kind"] is None:
                del now["kind"]  # It has only checked in, which is nobody's work.
            for key, text in was.items():
                if now.get(key) != text and key != "unclassified":
                    yield _told(subject, key)


def edited_keys(outlook: Outlook) -> dict[str, list[str]]:
    """By subject, the declarations that a write edits, or whose expiry it ends or extends."""
    impact, found = outlook.impact, {}
    subjects = [*impact.edited, *(f"class/{name}" for name in impact.classes)]
    for subject in (*subjects, *(f"attribute/{name}" for name in impact.attributes)):
        sides = (flat.of_subject(graph, subject) for graph in (outlook.before, outlook.after))
        if keys := flat.differing(*sides):
            found[subject] = keys
    for subject, taken in outlook.taken.items():
        found[subject] = sorted({*found.get(subject, ()), *taken})
    return found


def _is_of_class(key: str) -> bool:
    return key.startswith(("class\t", "parameter\t"))


def _kind(group: dict[str, str]) -> tuple[str, str, str]:
    return group["kind"], group.get("name", ""), group.get("parameter", "")


def _kinds(outlook: Outlook) -> set[tuple[str, str, str]]:
    return set(map(_kind, outlook.found.difference))


def _told(subject: str, key: str) -> str:
    return subject if key == "kind" else f"{flat.in_words(key)} of {subject}"


def _refuse(changed: list[str]) -> None:
    if changed:
        raise Conflict(f"{some(changed)} changed after this was sent")
