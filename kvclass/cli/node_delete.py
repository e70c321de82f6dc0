"""`kvclass node delete --search`"""

import click

from kvclass.cli.importing import plan_of, write_plan
from kvclass.cli.options import connect, shared
from kvclass.cli.selection import hosts_matching
from kvclass.cli.writing import can_ask
from kvclass.client import WriteResult
from kvclass.errors import counted
from kvclass.formats.files import Documents, Located
from kvclass.importers.plan import Plan


def delete_matches(query: str) -> None:
    if not (can_ask() or shared("yes") or shared("dry_run")):
        raise click.UsageError("there is no terminal to ask on; give --yes, or --dry-run")
    client = connect()
    hosts = hosts_matching(client, query)
    deletions = Documents([Located({"node_id": host, "delete": True}, host) for host in hosts])
    plan = plan_of(client, deletions) if hosts else Plan([], 0)
    write_plan(client, plan, _describe, always_ask=True)


def _describe(result: WriteResult) -> str:
    return f"{counted(result['deleted'], 'host')} deleted"
