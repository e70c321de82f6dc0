"""A host as a rule sees it: its name, its facts and its trusted facts."""

from collections.abc import Mapping

from kvclass.facts.paths import fact_values
from kvclass.query.evaluate import Lookup
from kvclass.query.tree import Field
from kvclass.values import Json


def subject(name: str, facts: Mapping[str, Json], trusted: Mapping[str, Json]) -> Lookup:
    def lookup(field: Field) -> list[Json]:
        if field.kind == "fact":
            return fact_values(facts, field.path)
        return fact_values(trusted, field.path) if field.kind == "trusted" else [name]

    return lookup
