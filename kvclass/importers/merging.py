"""From what a reader gave and what the store holds to a plan. Nothing here does any I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from kvclass.errors import Invalid, some
from kvclass.formats.files import Located
from kvclass.importers.overrides import Overrides, reconcile
from kvclass.importers.plan import BadInput, Input, Plan, Stored, plan_for
from kvclass.importers.reading import Coverage, Site
from kvclass.inheritance.graph import Graph
from kvclass.inheritance.hierarchy import Hierarchy
from kvclass.model import limits, values
from kvclass.model.nodes import HOST, Deletion, Document, Node
from kvclass.sources.declarations import Declaration, declarations_of, in_words, node_of, opposite
from kvclass.sources.ownership import Source

_STORE = "the store"


@dataclass(frozen=True)
class MergeOptions:
    is_foreign: bool = False
    source: str | None = None
    prune: bool = False
    adopt: bool = False
    is_one_host: bool = False
    is_sure: bool = False  # The prune may remove most of the source.
    accepts_drift: bool = False
    drifted: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # See `Source`.


@dataclass
class Merged:
    plan: Plan
    overrides: Overrides
    warnings: list[str]
    given: Input  # As it is to be stored.
    store: Stored


def merge(site: Site, export: Iterable[Document], manner: MergeOptions) -> Merged:
    """Raises BadInput with every mistake that can be found."""
    given, store = Input(site), Stored(export)
    source = (
        Source(manner.source, manner.adopt, manner.drifted, manner.accepts_drift)
        if manner.source
        else None
    )
    if manner.prune and site.items and not given.nodes and not given.mistakes:
        given.mistakes.append("the input has no nodes, so --prune would remove all of the source's")
    released = _released(given, store, source, manner.prune) if source else {}
    others = [name for name, (node, _) in released.items() if node.kind == HOST]
    if manner.is_one_host and others:
        given.mistakes.append(f"--node reads one host, so --prune would remove {some(others)}")
    around = store.nodes | {name: node for name, (node, _) in released.items()}
    overrides = reconcile(given, site.expected, store, around)
    if source:
        named = set(given.nodes)
        _apply(given, store, source, site.coverage)
        warnings = source.warnings + _prune(given, store, source, released)
        if manner.prune and not manner.is_sure and not given.mistakes:
            _check_extent(given, store, source, named)
    elif site.coverage is not None:
        _cover(given, store, site.coverage)
        warnings = []
    else:
        warnings = _losses(given, store) if manner.is_foreign else []
    plan = plan_for(given, store, guarded=bool(source) or manner.is_foreign)
    plan = plan._replace(source=manner.source)
    warnings += _kept_in_spite_of(site.denied, given, store)
    return Merged(plan, overrides, overrides.warnings + warnings, given, store)


def _covers(coverage: Coverage | None, declaration: Declaration) -> bool:
    key = declaration[0]
    return (
        coverage is None
        or key in coverage.keys
        or (key == "class" and declaration[1] in coverage.classes)
        or (key == "attribute" and declaration[1] in coverage.attributes)
    )


def _cover(given: Input, store: Stored, coverage: Coverage) -> None:
    for new, where in given.puts():
        if old := store.nodes.get(new.node_id):
            wanted = declarations_of(new)
            contradicted = set(map(opposite, wanted))
            kept = {
                it: value
                for it, value in declarations_of(old).items()
                if not _covers(coverage, it) and it not in contradicted
            }
            kind = new.kind if "kind" in coverage.keys else old.kind
            given.put(node_of(new.node_id, kind, kept | wanted), where)


def _apply(given: Input, store: Stored, source: Source, coverage: Coverage | None) -> None:
    for new, where in given.puts():
        old = store.nodes.get(new.node_id)
        if old and not _covers(coverage, ("kind",)):
            new = new._replace(kind=old.kind)
        try:
            merged = source.applied(old, new, where, partial(_covers, coverage))
            if old and values.same(merged.document(), store.documents[old.node_id]):
                given.keep(old, Located(store.documents[old.node_id], where))
            else:
                given.put(merged, where)
        except Invalid as error:
            given.mistakes.append(f"{where}: {error.detail}")


def _released(
    given: Input, store: Stored, source: Source, prune: bool
) -> dict[str, tuple[Node, bool]]:
    """The nodes that the source gives up: by a deletion, or by no longer naming them."""
    released = {}
    for name, old in store.nodes.items():
        entry = given.nodes.get(name)
        is_dropped = prune and not given.mistakes and source.has_record(old)
        if isinstance(entry.item, Deletion) if entry else is_dropped:
            try:
                released[name] = source.released(old)
            except Invalid as error:
                given.mistakes.append(f"{_STORE}: {error.detail}")
    return released


def _prune(
    given: Input, store: Stored, source: Source, released: Mapping[str, tuple[Node, bool]]
) -> list[str]:
    if not released:
        return []
    final = store.nodes | {node.node_id: node for node, _ in given.puts()}
    final |= {name: node for name, (node, _) in released.items()}
    # A node that goes has no parents left, so only those that stay can depend on another.
    going = {name for name, (_, is_bare) in released.items() if is_bare}
    children = Hierarchy(final).children
    warnings = []
    for name, (node, is_bare) in released.items():
        where = given.nodes[name].source.where if name in given.nodes else _STORE
        dependants = [child for child in children.get(name, ()) if child not in going]
        if is_bare and not dependants:
            given.put(Deletion(name), where)
            continue
        given.put(node, where)
        if is_bare:
            why = f"it is the parent of {some(dependants)}"
        else:
            why = "others added to it" if source.has_record(node) else "others made it"
        warnings.append(f"{name} stays, without what {source.name} wrote on it: {why}")
    return warnings


def _check_extent(given: Input, store: Stored, source: Source, named: set[str]) -> None:
    """A wrong or cut-off file looks just like a wish to remove what it lacks."""
    had = {name for name, old in store.nodes.items() if source.has_record(old)}
    unnamed = had - named
    left = {node.node_id: node for node, _ in given.puts() if node.node_id in unnamed}
    # Those that an earlier prune had to leave do not count again.
    spared = {name for name, node in left.items() if node == store.nodes[name]}
    lost, had = sorted(unnamed - spared), had - spared
    if lost and (had.isdisjoint(named) or len(lost) > max(limits.UNFORCED_REMOVALS, len(had) / 2)):
        given.mistakes.append(
            f"--prune would remove {len(lost):,} of the {len(had):,} nodes of {source.name}"
            f" ({some(lost)}); if this is the right input, add --force or --max-affected N"
        )


def _kept_in_spite_of(denied: Mapping[str, list[str]], given: Input, store: Stored) -> list[str]:
    """One message a class, at the first row that says no in vain.

    What another writer declares is theirs to keep. An inherited class is a mistake of the input.
    """
    if not denied:
        return []
    final = store.unseen | store.nodes | {node.node_id: node for node, _ in given.puts()}
    graph = Graph(final.values())
    keeping: dict[tuple[str, bool], list[str]] = {}
    for name, classes in denied.items():
        node = final[name]
        resolved = graph.view(node).classes
        for class_id in filter(resolved.get, classes):
            keeping.setdefault((class_id, class_id in node.classes), []).append(name)
    warnings, mistakes = [], []
    for (class_id, is_declared), ids in keeping.items():
        start = f"{given.nodes[ids[0]].source.where}: {class_id} is marked no but"
        if is_declared:
            warnings.append(f"{start} stays on {some(ids)}: it is declared elsewhere")
        else:
            mistakes.append(
                f"{start} would stay on {some(ids)}: it is inherited; to take it away, "
                "name it in a cancel column, and to keep it, leave the cell blank"
            )
    if mistakes:
        raise BadInput(mistakes)
    return warnings


def _losses(given: Input, store: Stored) -> list[str]:
    warnings = []
    for new, where in given.puts():
        if old := store.nodes.get(new.node_id):
            wanted = declarations_of(new)
            if lost := [in_words(it) for it in declarations_of(old) if it not in wanted]:
                warnings.append(f"{where}: replacing {old.node_id} removes {some(lost)}")
            if new.kind not in (None, old.kind):
                warnings.append(f"{where}: the {old.kind} {old.node_id} becomes a {new.kind}")
    hint = "with --source NAME, an import removes only what it wrote itself"
    return [hint, *warnings] if warnings else []
