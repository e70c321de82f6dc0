"""kvclass-cfengine: the CFEngine module."""

from __future__ import annotations

import socket

from kvclass.host import program
from kvclass.host.connection import Reply
from kvclass.host.failures import Failure, Unreachable, Usage
from kvclass.host.lookup import Form, look_up
from kvclass.host.options import SHARED, SHARED_HELP, Options
from kvclass.host.runs import lookup_of
from kvclass.host.transport import LookupConnection, quote

HELP = f"""\
Usage: kvclass-cfengine [OPTIONS] [NAME]

Print a host's classes and variables for CFEngine. While the gateway is away, print its last
answer. NAME defaults to this host's full name.

  --context NAME     the bundle that gets the variables (default kvclass)
  --format FORMAT    module (the default), or augments for a file that def.json names
  --summary-log FILE cf-agent's promise_summary.log, from which to report its runs
  --report           only report the runs that have ended, and look nothing up
{SHARED_HELP}"""


class Module(Form):
    media_type = "text/plain"
    reply: Reply | None = None  # The gateway's last.

    def __init__(self, context: str) -> None:
        self.context = context
        self.key = f"cfengine.{context}"

    def path(self, name: str) -> str:
        return f"/cfengine/{quote(name)}?context={quote(self.context)}"

    def ask(self, gateway: LookupConnection, name: str) -> Reply:
        self.reply = super().ask(gateway, name)
        return self.reply

    def is_classification(self, body: bytes) -> bool:
        return body.startswith(b"^context=") and body.endswith(b"\n+kvclass_classified\n")


class Augments(Module):
    media_type = "application/json"

    def __init__(self, context: str) -> None:
        super().__init__(context)
        self.key = f"augments.{context}"

    def path(self, name: str) -> str:
        return f"{super().path(name)}&format=augments"

    def is_classification(self, body: bytes) -> bool:
        import json

        try:
            return bool(json.loads(body)["classes"]["kvclass_classified"])
        except (ValueError, KeyError, TypeError, RecursionError):
            return False


FORMS = {"module": Module, "augments": Augments}


def full_host_name() -> str:
    """This host's fully qualified name, as `hostname -f` finds it."""
    name = socket.gethostname()
    if "." in name:
        return name
    try:
        canonical = socket.getaddrinfo(name, None, flags=socket.AI_CANONNAME)[0][3]
    except socket.gaierror as error:
        # The short name would be an unknown host, and might get the default classes.
        if error.errno == socket.EAI_AGAIN:
            raise Unreachable(f"cannot find the full name of {name} now; give NAME") from None
        return name
    return canonical if canonical and not canonical.startswith("localhost") else name


def _answer(arguments: list[str], notes: list[str]) -> bytes:
    others = [word for word in arguments if word != "--report"]
    options = Options(others, (*SHARED, "context", "format", "summary-log"))
    if len(options.names) > 1 or "" in options.names:
        raise Usage("give one host name, or none")
    wanted = options.given.get("format", "module")
    if wanted not in FORMS:
        raise Usage(f"the format {wanted!r} must be module or augments")
    form = FORMS[wanted](options.given.get("context", "kvclass"))
    name = options.names[0] if options.names else full_host_name()
    gateway, cache, path = options.gateway(), options.cache(), options.given.get("summary-log")
    if not path:
        if others != arguments:
            raise Usage("--report needs --summary-log")
        return look_up(gateway, cache, form, name, notes)
    if wanted != "module":
        raise Usage("--summary-log works only with the format module")
    from kvclass.host.cfengine_runs import SummaryLog  # Slow to import.

    log = SummaryLog(path, gateway, cache, name)
    if others != arguments:
        log.send(notes)
        return b""
    try:
        answer = look_up(gateway, cache, form, name, notes)
    except Failure as failure:
        log.begin_run({"status": "failed", "message": str(failure)}, form.reply, notes)
        raise
    is_fresh = form.reply is not None and form.reply.body == answer
    log.begin_run(lookup_of(form.reply if is_fresh else None), form.reply, notes)
    return answer


def main() -> int:
    return program.run("kvclass-cfengine", HELP, _answer)
