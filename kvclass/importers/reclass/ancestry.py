"""reclass's order: depth first, each class once, and an entity after its classes."""

from collections.abc import Mapping

from kvclass.errors import did_you_mean
from kvclass.importers.reclass.inventory import Entity
from kvclass.importers.reclass.parameters import Missing, Parameters
from kvclass.importers.reclass.settings import Settings
from kvclass.importers.reclass.syntax import Fault, Fields, Layer
from kvclass.model import limits

REMOVAL = "~"


class Ancestry:
    """Gathers what one node or class gets."""

    def __init__(
        self, classes: Mapping[str, Entity], settings: Settings, *, computes_names: bool = True
    ) -> None:
        self.sources: list[Fields] = []
        self.seen: set[str] = set()
        self.computed: list[str] = []  # Classes that a reference named.
        self.faults: list[Fault] = []
        self.ignored: list[str] = []
        self._classes = classes
        self._settings = settings
        self._computes_names = computes_names
        self._line: list[str] = []
        self._finished = 0  # How many of the sources are from the node's finished classes.

    def visit(self, entity: Entity, inherited: frozenset[str] = frozenset()) -> frozenset[str]:
        """The applications. A removal reaches only those that this visit has gathered."""
        given, removed = own_applications(entity)
        gathered = self.visit_classes(entity) | inherited
        self.faults += entity.faults
        self.sources.append(entity.parameters)
        return frozenset(gathered.difference(removed).union(given))

    def visit_classes(self, entity: Entity) -> set[str]:
        applications: set[str] = set()
        start = len(self.sources) if self._line else 0
        for mention in entity.classes:
            if not (self._computes_names or isinstance(mention.value, str)):
                continue
            if not self._line:
                self._finished = len(self.sources)
            try:
                name = self._name(mention, start)
                if name not in self.seen:
                    applications |= self._enter(name, mention.where)
            except Fault as fault:
                self.faults.append(fault)
        return applications

    def _name(self, mention: Layer, start: int) -> str:
        if isinstance(mention.value, str):
            return mention.value
        try:
            name = Parameters(self.sources[start:], self._settings).text(mention)
        except Missing:
            name = Parameters(self.sources[: self._finished], self._settings).text(mention)
        self.computed.append(name)
        return name

    def _enter(self, name: str, where: str) -> frozenset[str]:
        if name not in self._classes:
            if not self._settings.may_be_missing(name):
                hint = did_you_mean(name, self._classes)
                raise Fault(where, f"the class {name!r} has no file{hint}")
            self.ignored.append(f"{where}: the class {name!r}, which has no file")
            return frozenset()
        if name in self._line:
            path = " -> ".join([*self._line[self._line.index(name) :], name])
            raise Fault(where, f"classes form a cycle: {path}")
        if len(self._line) >= limits.INHERITANCE_DEPTH:
            self.seen.add(name)
            raise Fault(where, f"classes nest deeper than the limit of {limits.INHERITANCE_DEPTH}")
        self._line.append(name)
        applications = self.visit(self._classes[name])
        self._line.pop()
        self.seen.add(name)
        return applications


def own_applications(entity: Entity) -> tuple[list[str], list[str]]:
    """Those that it gives, and those that it removes. The last word counts."""
    is_given = {
        it.value.removeprefix(REMOVAL): not it.value.startswith(REMOVAL)
        for it in entity.applications
    }
    given = [name for name in is_given if is_given[name]]
    return given, [name for name in is_given if not is_given[name]]
