"""What is kept of a saved report."""

from dataclasses import dataclass

from kvclass.store.side_records import SideRecords
from kvclass.store.store import Store


@dataclass(frozen=True)
class SavedReport:
    by: str  # Fields, with commas between them.
    q: str
    kind: str
    description: str


def saved_reports(store: Store) -> SideRecords[SavedReport]:
    return SideRecords(store, "report", SavedReport, listed=True)
