"""What in a node's resolved classes and attributes does not suit the code and the schemas."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from kvclass.access.secrets import is_sensitive_parameter
from kvclass.code.environment import DEFAULT_ENVIRONMENT, Code, PuppetClass, Verdict
from kvclass.errors import did_you_mean, some
from kvclass.formats.schemas import Schema
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.resolver import UNSET, View, lay, own_view
from kvclass.model import values
from kvclass.model.nodes import GROUP, Document, Node
from kvclass.model.values import Json
from kvclass.pe.classification import config_data
from kvclass.pe.nodes import config_data_of
from kvclass.render.puppet import is_loadable

UNKNOWN_CLASS = "unknown-class"
UNKNOWN_PARAMETER = "unknown-parameter"
WRONG_TYPE = "wrong-type"
SCHEMA = "schema"
MISSING_PARAMETER = "missing-parameter"
NEEDS_TERMINUS = "needs-terminus"

_LONGEST_TYPE = 200
_KINDS = {str: "text", int: "an integer", float: "a float", bool: "a boolean", list: "a list"}

Codes = Mapping[str, Code]


class Finding(NamedTuple):
    kind: str
    name: str  # Of a class or an attribute.
    parameter: str = ""
    detail: str = ""  # Quotes no value, and says nothing of a sensitive one.
    environment: str = ""
    value: bytes = b""  # Tells one wrong value from another. Never shown.

    @property
    def breaks(self) -> bool:
        return self.kind not in (MISSING_PARAMETER, NEEDS_TERMINUS)

    @property
    def cause(self) -> tuple[str, str, str, bytes]:
        """The same in any environment."""
        return self.kind, self.name, self.parameter, self.value

    def message(self, codes: Codes, *, suggest: bool = True) -> str:
        kind, name, parameter, detail, environment, _ = self
        if kind == SCHEMA:
            return f"the attribute {name!r} does not fit its schema{detail}"
        code = codes[environment]
        known = code.find(name)
        if known is None:
            advice = did_you_mean(name, code.classes) if suggest else ""
            return f"{environment} has no class {name!r}{advice}"
        if kind == UNKNOWN_PARAMETER:
            advice = did_you_mean(parameter, known.parameter) if suggest else ""
            return f"the class {name!r} in {environment} has no parameter {parameter!r}{advice}"
        if kind == MISSING_PARAMETER:
            missing = some(parameter.split())
            return f"the class {name!r} in {environment} requires {missing}, which Hiera must give"
        subject = f"the parameter {parameter!r} of {name!r} in {environment}"
        if kind == NEEDS_TERMINUS:
            return f"{subject} is Sensitive: the node terminus can deliver it, an exec ENC cannot"
        expected = known.parameter[parameter].type or ""
        shown = expected[:_LONGEST_TYPE] + "..." * (len(expected) > _LONGEST_TYPE)
        return f"{subject} expects {shown}{detail}"


class Judge:
    """Holds declarations to the code and the schemas, and remembers values that nodes share.

    `sensitive` values are not described. Those `unjudged` always pass.
    """

    def __init__(
        self,
        graph: Graph,
        codes: Codes,
        sensitive: frozenset[str],
        unjudged: frozenset[str] = frozenset(),
    ) -> None:
        self.graph, self.codes = graph, codes
        self._sensitive, self._unjudged = sensitive, unjudged
        self._schemas: dict[str, Schema] = {}
        self._parameters: dict[tuple[str, str, bytes], list[Finding]] = {}

    def is_checked(self, class_id: str) -> bool:
        return class_id not in self.graph.tags and is_loadable(class_id)

    def of_class(self, environment: str, name: str, given: Mapping[str, Json]) -> list[Finding]:
        key = environment, name, values.identity(given) if given else b""
        if key not in self._parameters:
            known = self.codes[environment].find(name)
            found = self._of_parameters(environment, name, known, given) if known else None
            unknown = Finding(UNKNOWN_CLASS, name, environment=environment)
            self._parameters[key] = [unknown] if found is None else list(found)
        return self._parameters[key]

    def _of_parameters(
        self, environment: str, name: str, known: PuppetClass, given: Mapping[str, Json]
    ) -> Iterator[Finding]:
        code = self.codes[environment]
        for parameter in code.missing(known, given):
            yield Finding(MISSING_PARAMETER, name, parameter, "", environment)
        for parameter, value in given.items():
            verdict = code.judge(known, parameter, value)
            if verdict is Verdict.UNKNOWN_PARAMETER:
                yield Finding(UNKNOWN_PARAMETER, name, parameter, "", environment)
            elif verdict is Verdict.FITS or is_sensitive_parameter(self._unjudged, name, parameter):
                continue
            elif verdict is Verdict.FITS_AS_SENSITIVE:
                yield Finding(NEEDS_TERMINUS, name, parameter, "", environment)
            elif is_sensitive_parameter(self._sensitive, name, parameter):
                yield Finding(WRONG_TYPE, name, parameter, "", environment)
            else:
                detail = f", and its value, {_KINDS.get(type(value), 'a hash')}, does not fit"
                identity = values.identity(value)
                yield Finding(WRONG_TYPE, name, parameter, detail, environment, identity)

    def of_attribute(self, name: str, value: Json) -> Finding | None:
        if name not in self._schemas:
            self._schemas[name] = Schema(self.graph.schemas.get(name, True))
        schema = self._schemas[name]
        if value is UNSET or schema.fits(value):
            return None
        if name in self._sensitive:
            return Finding(SCHEMA, name)
        return Finding(
            SCHEMA, name, detail=f": {schema.fault(value)}", value=values.identity(value)
        )

    def doubtful_classes(
        self, names: Iterable[str], nodes: Iterable[Node], above: Node | None = None
    ) -> set[str]:
        """Those that could have a finding, where `nodes` are all that give them parameters.

        Only the nodes that inherit from `above` count, if there is one.
        """
        inherited = above.class_parameter if above else {}

        def is_doubtful(name: str, given: Mapping[str, Json]) -> bool:
            given = {**inherited.get(name, {}), **given}
            return any(self.of_class(environment, name, given) for environment in self.codes)

        names = set(filter(self.is_checked, names)) if self.codes else set()
        sound = {name for name in names if not is_doubtful(name, {})}
        for node in [it for it in nodes if it.class_parameter or it.meta] if sound else ():
            sound.difference_update(config_data_of(node))
            for name in sound.intersection(node.class_parameter):
                if is_doubtful(name, node.class_parameter[name]):
                    sound.remove(name)
        return names - sound

    def doubtful_attributes(self, names: Iterable[str], nodes: Collection[Node]) -> set[str]:
        """Those that could have a finding, where `nodes` are all that give them values."""
        return {
            name
            for name in self.graph.schemas.keys() & names
            if name in self.graph.merges
            or any(self.of_attribute(name, n.attribute[name]) for n in nodes if name in n.attribute)
        }


class Survey:
    """Resolves only the given classes and attributes, once for all nodes that inherit alike."""

    def __init__(self, judge: Judge, classes: Collection[str], attributes: Collection[str]) -> None:
        self._judge, self.graph = judge, judge.graph
        self._classes = frozenset(filter(judge.is_checked, classes))
        self._attributes = frozenset(attributes)
        self._views: dict[str, View | None] = {}
        self._config: dict[str, Document] = {}  # PE's config_data, of the parents that have any.
        self._by_parents: dict[object, frozenset[Finding]] = {}

    def of(self, node: Node) -> frozenset[Finding]:
        parents = self._parents(node)
        if self.has_a_say(node):
            return self._found(node, parents, self._narrowed(own_view(node)))
        if (node.kind, parents) not in self._by_parents:
            self._by_parents[node.kind, parents] = self._found(node, parents)
        return self._by_parents[node.kind, parents]

    def has_a_say(self, node: Node) -> bool:
        """Otherwise its findings follow from its parents alone."""
        classes, attributes = self._classes, self._attributes
        return bool(
            node.environment
            or not classes.isdisjoint(node.classes)
            or (node.cancel and not classes.isdisjoint(node.cancel))
            or (node.class_parameter and not classes.isdisjoint(node.class_parameter))
            or (attributes and not attributes.isdisjoint((*node.attribute, *node.unset)))
        )

    def _narrowed(self, view: View) -> View | None:
        narrow = View(
            {name: view.classes[name] for name in self._classes.intersection(view.classes)},
            {name: view.attribute[name] for name in self._attributes.intersection(view.attribute)},
            {name: view.parameter[name] for name in self._classes.intersection(view.parameter)},
            view.environment,
        )
        return narrow if any(narrow) else None

    def _parents(self, node: Node) -> tuple[str, ...]:
        """Those that have something to say."""
        return tuple(filter(self.offers, self.graph.parents(node)))

    def offers(self, parent: str) -> bool:
        """Whether it has anything to say to its children."""
        if parent not in self._views:
            self._views[parent] = self._offered(parent)
        return self._views[parent] is not None

    def _offered(self, parent: str) -> View | None:
        view = self._narrowed(self.graph.parent_view(parent))
        data = config_data(self.graph, self.graph.nodes[parent])
        if data := {name: data[name] for name in self._classes.intersection(data)}:
            self._config[parent] = data
            return view or lay((), {})
        return view

    def _configured(self, environment: str, name: str, parents: tuple[str, ...]) -> Document:
        """Puppet asks Hiera only for the parameters that the class has."""
        known = self._judge.codes[environment].find(name)
        return {
            key: value
            for parent in parents
            for key, value in self._config.get(parent, {}).get(name, {}).items()
            if known and key in known.parameter
        }

    def _found(
        self, node: Node, parents: tuple[str, ...], own: View | None = None
    ) -> frozenset[Finding]:
        judge, merges = self._judge, self.graph.merges
        view = lay(filter(None, (*map(self._views.get, parents), own)), merges)
        found = {
            finding
            for name, value in view.attribute.items()
            # A group may hold only a part of a value that merges.
            if not (node.kind == GROUP and name in merges)
            and (finding := judge.of_attribute(name, value))
        }
        environment = view.environment or DEFAULT_ENVIRONMENT
        for name, is_in in view.classes.items() if environment in judge.codes else ():
            if is_in:
                given = view.parameter.get(name, {})
                if self._config:
                    data = self._configured(environment, name, parents)
                    given = given | {key: data[key] for key in data if given.get(key) is None}
                found.update(judge.of_class(environment, name, given))
        return frozenset(found)
