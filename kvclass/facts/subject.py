"""A host as a rule sees it: its name, its facts and its trusted facts."""

from collections.abc import Mapping

from kvclass.host.fact_paths import fact_values
from kvclass.model.values import Json
from kvclass.query.evaluate import Lookup, Unsent
from kvclass.query.tree import Field


def subject(name: str, facts: Mapping[str, Json], trusted: Mapping[str, Json]) -> Lookup:
    sent = {kind: given for kind, given in (("fact", facts), ("trusted", trusted)) if given}

    def lookup(field: Field) -> list[Json]:
        if field.kind == "name":
            return [name]
        return fact_values(sent[field.kind], field.path) if field.kind in sent else Unsent()

    return lookup
