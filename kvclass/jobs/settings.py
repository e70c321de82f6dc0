"""A queue's settings, as `queue.yaml` gives them."""

import re
from typing import Annotated, Any, Self

from msgspec import Meta, field

from kvclass.errors import Invalid, KvclassError, did_you_mean
from kvclass.formats.structs import Body, told

EVENTS = ("enter", "leave", "change")

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")

Settings = dict[str, Any]  # Those of QueueSettings, as the store keeps them.


class QueueSettings(Body):
    what = "a queue"
    when: Annotated[str, told("a search such as class:app::billing")]
    on: Annotated[list[str], told("some of enter, leave and change")] = field(
        default_factory=lambda: list(EVENTS)
    )
    remote: bool = True
    retries: Annotated[int, Meta(ge=0, le=100)] = 2
    timeout: Annotated[float, told("seconds, for each handler", gt=0, le=24 * 3600)] = 300
    limit: Annotated[int, told("more jobs in a minute pause the queue", ge=1, le=10**7)] = 100
    secrets: bool = False
    description: Annotated[str, Meta(max_length=1000)] = ""

    @classmethod
    def read(cls, document: Any) -> Self:
        """Null stands for the default, and `on` may be one text of several events."""
        if not isinstance(document, dict):
            raise Invalid("a queue's settings are a mapping, with at least `when`")
        known = cls.__struct_fields__
        document = {k: v for k, v in document.items() if v is not None or k not in known}
        if isinstance(events := document.get("on"), str):
            document["on"] = events.replace(",", " ").split()
        return super().read(document)

    def settings(self) -> Settings:
        given = {key: getattr(self, key) for key in QueueSettings.__struct_fields__}
        texts = {"when": _search(self.when), "description": self.description.strip()}
        return given | texts | {"on": _events(self.on)}


def check_queue_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise Invalid(
            f"{name!r} cannot name a queue: use 1 to 64 letters, digits, '_', '.' or '-', "
            "starting with a letter or a digit"
        )
    return name


def read_settings(given: object) -> Settings:
    return QueueSettings.read(given).settings()


def _search(text: str) -> str:
    from kvclass.watch.result_changes import (
        parse_followed,  # Slow to import, and most commands skip it.
    )

    if not text.strip():
        raise Invalid("a queue needs `when`, a search such as class:app::billing")
    try:
        parse_followed(text)
    except KvclassError as error:
        raise Invalid(f"when: {error.detail}", **error.extra) from None
    return text.strip()


def _events(words: list[str]) -> list[str]:
    """An empty list is for a queue that is only run by hand."""
    names = [word.lower() for word in words]
    for name in names:
        if name not in EVENTS:
            hint = did_you_mean(name, EVENTS)
            raise Invalid(f"`on` takes enter, leave and change, not {name!r}{hint}")
    return [event for event in EVENTS if event in names]
