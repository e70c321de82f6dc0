from pathlib import Path

from kvclass.importers.sheets import has_suffix, read

__all__ = ["read", "recognises"]


def recognises(path: Path) -> bool:
    # The last two only so that they get a clear refusal.
    return has_suffix(path, ".xlsx", ".xlsm", ".xls", ".ods")
