"""kvclass's own documents, as `kvclass export` writes them."""

import os
from pathlib import Path

from kvclass.formats import files
from kvclass.importers.inputs import STDIN, joined, read_each
from kvclass.importers.reading import Request, Site


def read(request: Request) -> Site:
    return joined(
        read_each([path], files.read_stream) if path == STDIN else files.read_documents(path)
        for path in request.paths
    )


def recognises(path: Path) -> bool:
    return path == STDIN or path.suffix.lower() in files.SUFFIXES or os.path.isdir(path)
