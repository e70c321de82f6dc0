from pathlib import Path

from kvclass.importers.sheets import has_suffix, read

__all__ = ["read", "recognises"]


def recognises(path: Path) -> bool:
    return has_suffix(path, ".tsv")
