"""`kvclass node set --search`"""

import copy
from collections.abc import Callable

from kvclass.cli.import_input import listing_mistakes
from kvclass.cli.importing import write_plan
from kvclass.cli.options import connect
from kvclass.cli.selection import hosts_matching
from kvclass.client import WriteResult
from kvclass.errors import counted
from kvclass.formats.files import Documents, Located
from kvclass.importers.plan import Input, Plan, Stored, plan_for
from kvclass.model.nodes import Document


def set_matches(query: str, edit: Callable[[Document], object], force: bool) -> None:
    """The write is refused if someone changes one of the hosts meanwhile."""
    client = connect()
    store, edited = Stored(client.export()), []
    for host in hosts_matching(client, query):
        # The export lacks a host that has only sent facts.
        document = copy.deepcopy(store.documents.get(host, {"node_id": host}))
        edit(document)
        if host in store.documents or any(map(document.get, document.keys() - {"node_id"})):
            edited.append(Located(document, host))
    with listing_mistakes():
        plan = plan_for(Input(Documents(edited)), store, guarded=True) if edited else Plan([], 0)
    write_plan(client, plan, _describe, force=force)


def _describe(result: WriteResult) -> str:
    return f"{counted(result['created'] + result['updated'], 'host')} updated"
