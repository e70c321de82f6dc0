"""`--node HOST FILE...`: one host's files, in the order that hENC is given them."""

import os
from collections.abc import Sequence
from pathlib import Path

from kvclass.importers.henc.groups import FILE_KEY, Builder
from kvclass.importers.inputs import STDIN
from kvclass.importers.reading import Site
from kvclass.model import names, values
from kvclass.model.nodes import Document


def read_host(node: str, paths: Sequence[Path], stored: Sequence[Document]) -> Site:
    builder = Builder()
    site = builder.site
    whole = {path: Path(os.path.abspath(path)) for path in paths if path != STDIN}
    top = Path.cwd()
    is_top_guessed = not all(path.is_relative_to(top) for path in whole.values())
    if is_top_guessed:
        top = Path(os.path.commonpath([path.parent for path in whole.values()]))

    files = []
    for path in paths:
        if path in whole and _is_missing(path):
            site.warnings.append(f"{path}: there is no such file; ignored, as hENC does")
        elif path in whole and os.path.isdir(path):
            site.errors.append(f"{path}: this is a folder; list its files, or give --layout")
        else:
            file = whole[path].relative_to(top).as_posix() if path in whole else f"stdin/{node}"
            builder.add_file(file, path)
            files.append(file)
    if files:
        builder.add_host(node, files, "--node")
        _check_shared_groups(builder, names.fold(node), stored, is_top_guessed)
    elif not site.errors:
        site.errors.append(f"{', '.join(map(str, paths))}: none of the files of {node!r} exists")
    return builder.finish()


def _is_missing(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _check_shared_groups(
    builder: Builder, host: str, stored: Sequence[Document], is_top_guessed: bool
) -> None:
    """One host's import must not put another file's content in a group that others inherit."""
    others = (node for node in stored if node.get("node_id") != host)
    shared = {parent for node in others for parent in node.get("parent", ())}
    for old in stored:
        name = old.get("node_id")
        if name not in shared or name not in builder.groups:
            continue
        new, where = builder.groups[name]
        file = new["meta"][FILE_KEY]
        old_file = old.get("meta", {}).get(FILE_KEY, file)
        change = f"{where}: this changes the group {name!r}, which other nodes inherit"
        if old_file != file:
            builder.site.errors.append(f"{change} from the file {old_file}; rename one of them")
        elif _content(old) == _content(new):
            continue
        elif is_top_guessed:
            builder.site.errors.append(
                f"{change}, perhaps from another file; run the import from the top of the tree"
            )
        else:
            builder.site.warnings.append(f"{change}; import them again too")


def _content(group: Document) -> bytes:
    return values.identity(
        [group.get(k) or None for k in ("class", "cancel", "attribute", "unset")]
    )
