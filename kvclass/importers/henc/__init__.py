"""hENC trees, and files in CFEngine's module protocol."""

from pathlib import Path

from kvclass.formats import source
from kvclass.importers.henc.host import read_host
from kvclass.importers.henc.lines import looks_like_henc
from kvclass.importers.henc.tree import read_tree
from kvclass.importers.reading import Request, Site

_LARGEST_RECOGNISED = 1 << 20


def read(request: Request) -> Site:
    if request.layout:
        if len(request.paths) != 1:
            return Site(errors=["--layout takes one PATH: the folder at the top of the tree"])
        return read_tree(request)
    if request.node is not None:
        return read_host(request.node, request.paths, request.stored())
    advice = "give --node HOST with that host's files in order, or --layout with a folder"
    return Site(errors=[f"{request.paths[0]}: hENC files do not say whose they are; {advice}"])


def recognises(path: Path) -> bool:
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_RECOGNISED:
            return False
        return looks_like_henc(source.decode(path.read_bytes()))
    except (OSError, source.Mistake):
        return False
