"""kvclass-enc: Puppet's `external_nodes` program."""

from __future__ import annotations

from kvclass.host import program
from kvclass.host.failures import Usage
from kvclass.host.lookup import Form, look_up
from kvclass.host.options import SHARED_HELP, Options
from kvclass.host.transport import quote

HELP = f"""\
Usage: kvclass-enc [OPTIONS] NAME

Print a host's classification for Puppet. While the gateway is away, print its last answer.

{SHARED_HELP}"""


class EncDocument(Form):
    key = "enc"
    media_type = "application/yaml"

    def path(self, name: str) -> str:
        return f"/enc/{quote(name)}"

    def is_classification(self, body: bytes) -> bool:
        """Puppet would take any other mapping for a host with no classes."""
        return body[:64].lstrip(b'-{" \r\n').startswith((b"classes:", b'classes":'))


def _answer(arguments: list[str], notes: list[str]) -> bytes:
    options = Options(arguments)
    if len(options.names) != 1 or not options.names[0]:
        raise Usage("give one host name")
    return look_up(options.gateway(), options.cache(), EncDocument(), options.names[0], notes)


def main() -> int:
    return program.run("kvclass-enc", HELP, _answer)
