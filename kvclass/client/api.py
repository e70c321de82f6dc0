"""The client: one method for each route, gathered from one file for each family of routes."""

from kvclass.client.explain import ExplainMethods
from kvclass.client.fleet import FleetMethods
from kvclass.client.history import HistoryMethods
from kvclass.client.search import SearchMethods


class Client(
    ExplainMethods,
    FleetMethods,
    HistoryMethods,
    SearchMethods,
):
    """`url` and `token` default to KVCLASS_URL and KVCLASS_TOKEN; `timeout` is in seconds.

    A refusal is raised as one of `kvclass.errors`. `Unreachable` means that no gateway answered
    and nothing changed, `OutcomeUnknown` that a write was sent and its reply was lost.
    """
