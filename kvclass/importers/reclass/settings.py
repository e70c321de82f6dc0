"""What reclass-config.yml changes in the results."""

import fnmatch
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kvclass.importers.reading import Site
from kvclass.importers.reclass.syntax import Fault, Layer
from kvclass.importers.reclass.yaml_file import YamlFile

CONFIG_NAME = "reclass-config.yml"

_FIXED = {
    "storage_type": "yaml_fs",
    "escape_character": "\\",
    "reference_sentinels": ["${", "}"],
    "export_sentinels": ["$[", "]"],
}
_NO_EFFECT = frozenset({
    "output", "pretty_print", "no_refs", "group_errors", "ignore_class_notfound_warning",
    "inventory_ignore_failed_node", "inventory_ignore_failed_render",
})  # fmt: skip


class ClassMapping(NamedTuple):
    pattern: re.Pattern[str]
    is_glob: bool
    classes: list[str]
    where: str

    def classes_for(self, name: str) -> list[Layer]:
        if not (found := (self.pattern.match if self.is_glob else self.pattern.search)(name)):
            return []
        return [Layer(it if self.is_glob else found.expand(it), self.where) for it in self.classes]


@dataclass
class Settings:
    """Named as in the file, with the defaults of reclass 1.7."""

    inventory_base_uri: str = ""
    nodes_uri: str = "nodes"
    classes_uri: str = "classes"
    compose_node_name: bool = False
    default_environment: str = ""
    automatic_parameters: bool = True
    scalar_parameters: str = ""
    delimiter: str = ":"
    dict_key_override_prefix: str = "~"
    dict_key_constant_prefix: str = "="
    strict_constant_parameters: bool = True
    allow_scalar_over_dict: bool = False
    allow_scalar_over_list: bool = False
    allow_list_over_scalar: bool = False
    allow_dict_over_scalar: bool = False
    allow_none_override: bool = False
    ignore_overwritten_missing_references: bool = True
    ignore_class_notfound: bool = False
    ignore_class_notfound_regexp: list[re.Pattern[str]] = field(
        default_factory=lambda: [re.compile("")]
    )
    class_mappings: list[ClassMapping] = field(default_factory=list)
    class_mappings_match_path: bool = False

    def may_be_missing(self, class_name: str) -> bool:
        patterns = self.ignore_class_notfound_regexp
        return self.ignore_class_notfound and any(it.match(class_name) for it in patterns)


def read_settings(path: Path, site: Site) -> Settings:
    settings = Settings()
    if not path.exists():
        return settings
    file = YamlFile(path, site.warnings)
    site.errors += map(str, file.faults)
    for key, layer in file.entries.items():
        try:
            if key in vars(settings):
                setattr(settings, key, _value(key, layer, getattr(settings, key)))
            elif key in _FIXED:
                if _plain(layer) != _FIXED[key]:
                    raise Fault(layer.where, f"only {_FIXED[key]!r} is supported as {key}")
            elif key not in _NO_EFFECT:
                site.skipped.append(f"{layer.where}: the setting {key!r}, which is not known")
        except Fault as fault:
            site.errors.append(str(fault))
    return settings


def _plain(layer: Layer) -> Any:
    return [it.value for it in layer.value] if isinstance(layer.value, list) else layer.value


def _value(key: str, layer: Layer, default: Any) -> Any:
    if isinstance(default, bool):
        return bool(layer.value)
    if not layer.value:
        return default
    items = layer.value if isinstance(layer.value, list) and isinstance(default, list) else [layer]
    for item in items:
        if not isinstance(item.value, str) or not item.value.strip():
            raise Fault(item.where, f"{key} takes text")
    if isinstance(default, str):
        return layer.value
    return [_pattern(key, item) for item in items]


def _pattern(key: str, item: Layer) -> ClassMapping | re.Pattern[str]:
    try:
        return _class_mapping(item) if key == "class_mappings" else re.compile(item.value)
    except (re.error, ValueError, IndexError, OverflowError, RecursionError) as error:
        raise Fault(item.where, f"cannot read this entry of {key}: {error}") from None


def _class_mapping(item: Layer) -> ClassMapping:
    """`GLOB CLASS...` or `/REGEX/ CLASS...`, in shell words."""
    words = shlex.shlex(item.value, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if is_regex := item.value.startswith("/"):
        words.quotes += "/"
        words.escapedquotes += "/"
    key, *classes = words
    pattern = re.compile(key if is_regex else fnmatch.translate(key))
    for name in classes if is_regex else ():
        pattern.sub(name, "")  # Refuses a back reference to no group.
    return ClassMapping(pattern, not is_regex, classes, item.where)
