"""Looks up a dotted path in a host's facts."""

from collections.abc import Mapping

from kvclass.query.leaves import reach
from kvclass.values import Json


def fact_values(facts: Mapping[str, Json], path: str) -> list[Json]:
    parts = path.split(".")
    keys = (".".join(parts[:count]) for count in range(1, len(parts) + 1))
    return list(reach({key: facts[key] for key in keys if key in facts}, path))
