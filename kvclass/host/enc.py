"""kvclass-enc: Puppet's `external_nodes` program."""

from __future__ import annotations

from kvclass.host import program, puppet_server
from kvclass.host.connection import Reply
from kvclass.host.failures import Usage
from kvclass.host.lookup import Form, look_up
from kvclass.host.options import SHARED, SHARED_HELP, Options
from kvclass.host.transport import LookupConnection, quote

HELP = f"""\
Usage: kvclass-enc [OPTIONS] NAME

Print a host's classification for Puppet, by the facts and the certificate that Puppet Server has
for it. While the gateway is away, print its last answer.

  --vardir DIR       Puppet Server's vardir, for its fact cache (default: the usual folders)
  --cadir DIR        its cadir, for the signed certificates (default: the usual folders)
{SHARED_HELP}"""


class EncDocument(Form):
    key = "enc"
    media_type = "application/yaml"

    def __init__(self, facts: puppet_server.File | None = None, trusted: str | None = None) -> None:
        self._facts = facts
        self._trusted = trusted

    def path(self, name: str) -> str:
        return f"/enc/{quote(name)}"

    def ask(self, gateway: LookupConnection, name: str) -> Reply:
        """The file goes as it is, and the gateway parses it."""
        query = [f"written={self._facts.written:.6f}"] if self._facts else []
        if self._trusted:
            query.append(f"trusted={quote(self._trusted)}")
        elif self._facts and self._facts.path.startswith(puppet_server.VARDIRS):
            query.append("signed=true")  # Or Puppet Server would not have taken its facts.
        if not query:
            return super().ask(gateway, name)
        body = self._facts.content if self._facts else b""
        return gateway.request(f"{self.path(name)}?{'&'.join(query)}", self.media_type, body)

    def is_classification(self, body: bytes) -> bool:
        """Puppet would take any other mapping for a host with no classes."""
        return body[:64].lstrip(b'-{" \r\n').startswith((b"classes:", b'classes":'))


def _answer(arguments: list[str], notes: list[str]) -> bytes:
    options = Options(arguments, (*SHARED, "vardir", "cadir"))
    if len(options.names) != 1 or not options.names[0]:
        raise Usage("give one host name")
    name, given = options.names[0], options.given
    vardirs = puppet_server.folders("--vardir", given.get("vardir"), puppet_server.VARDIRS, notes)
    cadirs = puppet_server.folders("--cadir", given.get("cadir"), puppet_server.CADIRS, notes)
    form = EncDocument(
        puppet_server.cached_facts(vardirs, name), puppet_server.trusted_facts(cadirs, name)
    )
    return look_up(options.gateway(), options.cache(), form, name, notes)


def main() -> int:
    return program.run("kvclass-enc", HELP, _answer)
