"""Queues, jobs and handlers' files in Redis."""

from kvclass.jobs.store.jobs import JobStore
from kvclass.jobs.store.records import Leased

__all__ = ["JobStore", "Leased"]
