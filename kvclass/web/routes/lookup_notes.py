"""Which lookups count as a host's own, for `looked_up` and for tying Puppet's reports."""

from kvclass.runs.lookup_log import STALE
from kvclass.web.http.call import Call

# The mirror and the console send the first, and browsers the others.
_NOT_FOR_A_RUN = ("X-Kvclass-Copy", "Sec-Fetch-Site", "Cookie")


def is_only_a_look(call: Call) -> bool:
    return call.flag("dry_run") or not call.request.query.keys().isdisjoint(("at", "kind"))


def note_lookup(call: Call, *, is_puppets: bool, is_stale: bool) -> None:
    name, gateway, headers = call.node_id, call.gateway, call.request.headers
    worked_out_at, matched = gateway.lookups.unstored_matches.pop(name, (None, None))
    if call.revision is None or any(map(headers.__contains__, _NOT_FOR_A_RUN)):
        return
    if not (call.request.query_string and is_only_a_look(call)):
        gateway.runs.lookups.note(
            name,
            STALE if is_stale else call.revision,
            is_puppets and (call.who.enc or name in call.who.hosts),
            matched if worked_out_at == call.revision else None,
        )
