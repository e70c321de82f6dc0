"""Turns reclass's nodes into hosts, and its classes into groups."""

from collections.abc import Iterable

from kvclass.formats.files import Located
from kvclass.importers.reading import Site
from kvclass.importers.reclass.ancestry import Ancestry, own_applications
from kvclass.importers.reclass.inventory import Entity
from kvclass.importers.reclass.parameters import Parameters
from kvclass.importers.reclass.settings import Settings
from kvclass.importers.reclass.syntax import Fault, Fields, Layer
from kvclass.model import names
from kvclass.model.nodes import GROUP, HOST, Document

_GROUP_PREFIX = "class_"
_AUTOMATIC = "_reclass_"
_RECLASS_ENVIRONMENT = "base"


class Translation:
    def __init__(
        self, nodes: dict[str, Entity], classes: dict[str, Entity], settings: Settings, site: Site
    ) -> None:
        self._nodes = nodes
        self._classes = classes
        self._settings = settings
        self._site = site
        self._taken = {names.DEFAULT_GROUP, *map(names.fold, nodes)}
        self._owners: dict[str, Entity] = {}
        self._used: set[str] = set()
        self._failing: dict[str, list[str]] = {}  # By mistake, the nodes that meet it.

    def run(self) -> None:
        for node in self._nodes.values():
            self._add_host(node)
        for entity in self._classes.values():
            self._add_group(entity)
        for mistake, (first, *others) in self._failing.items():
            more = f" and {len(others):,} more" if others else ""
            self._site.errors.append(f"{mistake} (for the node {first}{more})")
        self._site.skipped[:] = dict.fromkeys(self._site.skipped)
        if self._site.errors:  # The rest would only fail again, as unknown parents.
            self._site.items.clear()
            self._site.expected.clear()

    def _add_host(self, node: Entity) -> None:
        settings = self._settings
        environment = node.environment.value if node.environment else settings.default_environment
        base = self._base(node, environment or _RECLASS_ENVIRONMENT)
        ancestry = Ancestry(self._classes, settings)
        applications = ancestry.visit(node, ancestry.visit(base))
        self._used |= ancestry.seen
        self._site.skipped += ancestry.ignored
        parameters = Parameters(ancestry.sources, settings)
        # With a class missing, references to it would fail too, and hide the cause.
        attributes = {} if ancestry.faults else parameters.resolve()
        for mistake in dict.fromkeys(map(str, ancestry.faults + parameters.faults)):
            self._failing.setdefault(mistake, []).append(node.name)

        own = {*parameters.keys_of(base.parameters), *parameters.keys_of(node.parameters)}
        given, removed = own_applications(node)
        parents = [it.value for it in base.classes + node.classes] + ancestry.computed
        stated = {"environment": environment} if environment else {}
        document = {
            "kind": HOST,
            "parent": self._parents(parents),
            "class": given,
            "cancel": removed,
            "attribute": {key: value for key, value in attributes.items() if key in own},
        }
        node_id = names.fold(node.name)
        self._add(node_id, node, document | stated)
        expected = {"class": sorted(applications), "attribute": attributes}
        self._site.expected[node_id] = expected | stated

    def _base(self, node: Entity, environment: str) -> Entity:
        """What reclass lays under a node's own classes."""
        settings = self._settings
        base = Entity("", node.where)
        matched = node.relative_path if settings.class_mappings_match_path else node.name
        if settings.class_mappings_match_path and not (
            settings.compose_node_name or "/" in matched
        ):
            matched = f"./{matched}"  # As reclass spells a path in the top folder.
        base.classes = [it for one in settings.class_mappings for it in one.classes_for(matched)]

        def fields(**entries: object) -> Fields:
            return Fields([(key, Layer(value, node.where)) for key, value in entries.items()])

        if settings.automatic_parameters:
            name = fields(full=node.name, short=node.name.partition(".")[0])
            base.parameters = fields(**{_AUTOMATIC: fields(name=name, environment=environment)})
        if key := settings.scalar_parameters:
            early = dict(node.parameters.entries).get(key, Layer(Fields([]), node.where))
            base.parameters.entries.append((key, early))
        return base

    def _add_group(self, entity: Entity) -> None:
        """A group holds each parameter that its file names, as a node of only that class has it."""
        skipped = self._site.skipped
        # A class that a reference names may differ by host, so it becomes the host's parent.
        ancestry = Ancestry(self._classes, self._settings, computes_names=False)
        inherited = frozenset(ancestry.visit_classes(entity))
        faults: list[Fault] = entity.faults + ancestry.faults
        if " " in entity.name:
            faults.append(Fault(entity.where, "a class's name cannot hold a space"))
        if faults:
            if entity.name not in self._used:
                skipped += (
                    f"{it}; no node uses {entity.name!r}, so it is left out" for it in faults
                )
            elif not self._failing:
                self._site.errors += map(str, faults)
            return
        parameters = Parameters([*ancestry.sources, entity.parameters], self._settings)
        own = parameters.keys_of(entity.parameters)
        attributes = parameters.resolve(own)
        skipped += ancestry.ignored
        if entity.name not in self._used:
            skipped += (
                f"{entity.where}: the parameter {key!r}, which only a node could resolve;"
                f" none uses {entity.name!r}"
                for key in own
                if key not in attributes
            )
            skipped += (
                f"{it.where}: a class named by a reference; no node uses {entity.name!r}"
                for it in entity.classes
                if not isinstance(it.value, str)
            )
        if entity.environment:
            skipped.append(f"{entity.environment.where}: a class's environment; reclass ignores it")
        given, removed = own_applications(entity)
        skipped += (
            f"{entity.where}: ~{name}; a class removes only what its own classes give"
            for name in removed
            if name not in inherited
        )
        document = {
            "kind": GROUP,
            "parent": self._parents(it.value for it in entity.classes),
            "class": given,
            "cancel": [name for name in removed if name in inherited],
            "attribute": attributes,
        }
        self._add(self._group_id(entity.name), entity, document)

    def _group_id(self, name: str) -> str:
        folded = names.fold(name)
        return _GROUP_PREFIX + folded if folded in self._taken else folded

    def _parents(self, mentions: Iterable[object]) -> list[str]:
        known = (it for it in mentions if isinstance(it, str) and it in self._classes)
        return [*dict.fromkeys(map(self._group_id, known))]

    def _add(self, node_id: str, entity: Entity, document: Document) -> None:
        if (first := self._owners.setdefault(node_id, entity)) is not entity:
            self._site.errors.append(
                f"{entity.where}: {entity.name!r} and {first.name!r}, at {first.where},"
                f" would both be the node {node_id!r}"
            )
        said = {key: value for key, value in document.items() if value}
        self._site.items.append(Located({"node_id": node_id, **said}, entity.where))
