"""Records what a request did in the audit trail."""

from kvclass.web.http.call import Call


async def audited(call: Call, action: str, subject: str = "", **detail: object) -> None:
    """Call it once the thing is done, with no secret in `detail`. A dry run is not recorded."""
    if not call.dry_run:
        comment = call.text("comment") or ""
        if change_id := call.text("change_id"):
            detail = {"change_id": change_id, **detail}
        await call.gateway.audit.record(call.who.name, action, subject, comment, **detail)
