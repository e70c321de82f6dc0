"""Prometheus's `http_sd` document. See docs/prometheus.md."""

from collections.abc import Iterable
from functools import lru_cache

from kvclass.model import values
from kvclass.model.nodes import Document, Entry
from kvclass.render.identifiers import owners

_PREFIX = "__meta_kvclass_"


def target_group(entry: Entry, ancestors: Iterable[str], port: int) -> Document:
    """The host's name must be an address."""
    name, attribute = entry["node_id"], entry["attribute"]
    labels = {
        _PREFIX + "name": name,
        _PREFIX + "classes": _joined(entry["class"]),
        _PREFIX + "groups": _joined(sorted(ancestors)),
    }
    if "environment" in entry:
        labels[_PREFIX + "environment"] = entry["environment"]
    for label, key in _attribute_labels(tuple(attribute)):
        if (value := attribute[key]) is not None:
            labels[label] = value if isinstance(value, str) else values.text(value)
    return {"targets": [f"[{name}]:{port}" if ":" in name else f"{name}:{port}"], "labels": labels}


def _joined(names: Iterable[str]) -> str:
    """With a comma at each end too, so that `.*,NAME,.*` finds any one name."""
    return ",".join(["", *[name.replace(",", "%2C") for name in names], ""])


@lru_cache(maxsize=1024)
def _attribute_labels(names: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    return tuple((f"{_PREFIX}attribute_{word}", name) for word, name in owners(set(names)).items())
