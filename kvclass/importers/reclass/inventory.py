"""Finds the files of nodes and classes, and reads what each declares."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kvclass.errors import did_you_mean
from kvclass.importers.reading import Site
from kvclass.importers.reclass.syntax import Fault, Fields, Layer, parse_text
from kvclass.importers.reclass.yaml_file import YamlFile

SUFFIXES = (".yml", ".yaml")
_SECTIONS = ("classes", "applications", "parameters", "environment", "exports")


@dataclass
class Entity:
    """A node or a class."""

    name: str
    where: str
    relative_path: str = ""  # Without its suffix.
    classes: list[Layer] = field(default_factory=list)
    applications: list[Layer] = field(default_factory=list)
    parameters: Fields = field(default_factory=lambda: Fields([]))
    environment: Layer | None = None
    faults: list[Fault] = field(default_factory=list)


def read_nodes(folder: Path, compose_names: bool, site: Site) -> dict[str, Entity]:
    found: dict[str, Entity] = {}
    for file in _files(folder, site):
        parts = file.relative_to(folder).with_suffix("").parts
        composed = compose_names and not parts[0].startswith("_")
        _add(found, ".".join(parts) if composed else parts[-1], file, parts, site)
    return found


def read_classes(folder: Path, site: Site) -> dict[str, Entity]:
    found: dict[str, Entity] = {}
    for file in _files(folder, site):
        parts = file.relative_to(folder).with_suffix("").parts
        names_its_folder = len(parts) > 1 and parts[-1] == "init"
        _add(found, ".".join(parts[:-1] if names_its_folder else parts), file, parts, site)
    return found


def _files(folder: Path, site: Site, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """A folder that is linked twice is read twice, since it gives other names each time."""
    try:
        entries = [(entry, entry.is_dir()) for entry in sorted(folder.iterdir())]
    except OSError as error:
        site.errors.append(f"{folder}: cannot be read: {error.strerror}")
        return
    if (real := folder.resolve()) in above:
        site.errors.append(f"{folder}: a link to a folder that holds it")
        return
    for entry, is_folder in entries:
        if entry.name.startswith(".") or entry.name in ("CVS", "SCCS"):
            if entry.suffix in SUFFIXES:
                site.skipped.append(f"{entry}: a hidden file")
        elif is_folder:
            yield from _files(entry, site, (*above, real))
        elif entry.suffix not in SUFFIXES:
            site.skipped.append(f"{entry}: reclass reads only .yml and .yaml files")
        elif entry.is_file():
            yield entry
        else:
            site.errors.append(f"{entry}: a broken link, or not an ordinary file")


def _add(
    found: dict[str, Entity], name: str, path: Path, parts: tuple[str, ...], site: Site
) -> None:
    file = YamlFile(path, site.warnings)
    entity = Entity(name, f"{path}:1", "/".join(parts), faults=file.faults)
    for key, layer in file.entries.items():
        if key not in _SECTIONS:
            hint = did_you_mean(key, _SECTIONS)
            site.skipped.append(f"{layer.where}: the key {key!r}, which reclass ignores{hint}")
        elif key == "exports":
            site.skipped.append(f"{layer.where}: exports, which only inventory queries read")
        elif layer.value is not None:
            _read_section(entity, key, layer)
    if (first := found.setdefault(name, entity)) is not entity:
        site.errors.append(f"{entity.where}: {name!r} is also defined by {first.where}")


def _read_section(entity: Entity, key: str, layer: Layer) -> None:
    if key == "parameters":
        if isinstance(layer.value, Fields):
            entity.parameters = _with_references(layer, entity.faults).value
        else:
            entity.faults.append(Fault(layer.where, "parameters must be a mapping"))
    elif key == "environment":
        entity.environment = next(_names([layer], key, entity.faults), None)
    elif not isinstance(layer.value, list):
        entity.faults.append(Fault(layer.where, f"{key} must be a list"))
    elif key == "applications":
        entity.applications = [*_names(layer.value, key, entity.faults)]
    else:
        entity.classes = [
            _with_references(Layer(_absolute(it.value, entity.name), it.where), entity.faults)
            for it in _names(layer.value, key, entity.faults)
        ]


def _names(items: list[Layer], key: str, faults: list[Fault]) -> Iterator[Layer]:
    for item in items:
        if isinstance(item.value, str) and item.value:
            yield item
        else:
            faults.append(Fault(item.where, f"a name in {key} must be text; quote it"))


def _absolute(name: str, inside: str) -> str:
    """Each leading dot takes one part off the name of the class that it stands in."""
    bare = name.lstrip(".")
    dots = len(name) - len(bare)
    return ".".join([*inside.split(".")[:-dots], bare]) if dots else name


def _with_references(layer: Layer, faults: list[Fault]) -> Layer:
    value = layer.value
    if isinstance(value, Fields):
        value = Fields([(key, _with_references(it, faults)) for key, it in value.entries])
    elif isinstance(value, list):
        value = [_with_references(it, faults) for it in value]
    elif isinstance(value, str):
        try:
            value = parse_text(value, layer.where)
        except Fault as fault:
            faults.append(fault)
    return Layer(value, layer.where)
