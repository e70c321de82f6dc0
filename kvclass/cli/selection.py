"""The hosts that a write takes from `--search`."""

import click

from kvclass.cli import output
from kvclass.client import Client
from kvclass.errors import Invalid
from kvclass.model.nodes import HOST

search_option = click.option("--search", "query", metavar="QUERY", help="Every host that matches.")


def hosts_matching(client: Client, query: str) -> list[str]:
    if not query.strip():  # An unset shell variable must not select the fleet.
        raise click.UsageError("QUERY is empty, which would match every host")
    hosts = client.search_names(query, kind=HOST)
    output.warn(hosts.warning)
    if hosts and hosts.warning:  # A mistyped field under a negation matches every host.
        raise Invalid("a query with a warning changes nothing")
    return hosts
