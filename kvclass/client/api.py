"""The client: one method for each route, gathered from one file for each family of routes."""

from kvclass.client.backup import BackupMethods
from kvclass.client.changes import ChangeMethods
from kvclass.client.drift import DriftMethods
from kvclass.client.environments import EnvironmentMethods
from kvclass.client.explain import ExplainMethods
from kvclass.client.facts import FactMethods
from kvclass.client.fleet import FleetMethods
from kvclass.client.history import HistoryMethods
from kvclass.client.lint import LintMethods
from kvclass.client.retiring import RetiringMethods
from kvclass.client.runs import RunMethods
from kvclass.client.search import SearchMethods
from kvclass.client.tokens import TokenMethods
from kvclass.client.watch import WatchMethods
from kvclass.client.webhooks import WebhookMethods


class Client(
    BackupMethods,
    ChangeMethods,
    DriftMethods,
    EnvironmentMethods,
    ExplainMethods,
    FactMethods,
    FleetMethods,
    LintMethods,
    HistoryMethods,
    RetiringMethods,
    RunMethods,
    SearchMethods,
    TokenMethods,
    WatchMethods,
    WebhookMethods,
):
    """`url` defaults to KVCLASS_URL, and `token` to KVCLASS_TOKEN or what KVCLASS_TOKEN_FILE
    holds; `timeout` is in seconds.
    The files `ca`, `cert` and `key` default to KVCLASS_CA, KVCLASS_CERT and KVCLASS_KEY.

    A refusal is raised as one of `kvclass.errors`. `Unreachable` means that no gateway answered
    and nothing changed, `OutcomeUnknown` that a write was sent and its reply was lost.
    """
