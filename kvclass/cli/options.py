"""Options that mean the same before and after a subcommand, and what they select."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kvclass.cli import saved_login
from kvclass.host import tls
from kvclass.host.tokens import find_token

if TYPE_CHECKING:
    from kvclass.client import Client, WriteOptions

Decorated = TypeVar("Decorated", bound=Callable[..., Any])

kind_option = click.option(
    "--kind",
    type=click.Choice(["host", "group", "all"], case_sensitive=False),
    help="Which nodes to cover. Default: host, but all for node list, export and --declared.",
)

existing_option = click.option(
    "--existing", is_flag=True, help="Refuse an unknown name; never create a node."
)


def shared_option(*declarations: str, **settings: Any) -> Callable[[Decorated], Decorated]:
    """An option that is read with `shared`, at whichever level it was given. The last one wins."""

    def remember(ctx: click.Context, parameter: click.Parameter, value: object) -> None:
        if value is not None and value is not False:
            ctx.meta[f"kvclass.{parameter.name}"] = value

    return click.option(*declarations, expose_value=False, callback=remember, **settings)


def shared(name: str) -> Any:
    return click.get_current_context().meta.get(f"kvclass.{name}")


def gateway_options(command: Decorated) -> Decorated:
    command = shared_option("--json", is_flag=True, help="Print JSON.")(command)
    for name, text in reversed(tls.OPTIONS.items()):
        sentence = f"{text[0].upper()}{text[1:]}."
        command = shared_option(f"--{name}", f"tls_{name}", metavar="FILE", help=sentence)(command)
    held = "Holds the token. Default: the token in KVCLASS_TOKEN, else KVCLASS_TOKEN_FILE."
    command = shared_option("--token-file", metavar="FILE", help=held)(command)
    where = "The gateway. Default: KVCLASS_URL, else http://127.0.0.1:8150."
    return shared_option("--url", metavar="URL", help=where)(command)


def audit_options(command: Decorated) -> Decorated:
    """For a write that makes no revision. `audit_notes` gives their values."""
    command = shared_option("--change-id", metavar="ID", help="For the audit trail.")(
        gateway_options(command)
    )
    why = "Why, for the audit trail."
    return shared_option("--comment", "-m", metavar="TEXT", help=why)(command)


def audit_notes() -> "WriteOptions":
    return {"comment": shared("comment"), "change_id": shared("change_id")}


def forwarded() -> list[str]:
    """What was given before the name of a host program, as that program's options."""
    given = {"url": shared("url"), "token-file": shared("token_file"), **_tls_files()}
    return [f"--{name}={value}" for name, value in given.items() if value]


def _tls_files() -> dict[str, Any]:
    return {name: shared(f"tls_{name}") for name in tls.OPTIONS}


def given_token() -> str:
    try:
        return find_token(shared("token_file"))
    except ValueError as error:
        raise click.UsageError(str(error)) from None


def wants_json() -> bool:
    return bool(shared("json"))


def gateway_url() -> str:
    from kvclass.host.transport import DEFAULT_URL  # Slow to import.

    return str(shared("url") or os.environ.get("KVCLASS_URL") or DEFAULT_URL).strip().rstrip("/")


def connect(token: str | None = None) -> "Client":
    """A client that is closed when the command ends."""
    from kvclass.client import Client  # Not at the top: `serve` and --version do without it.

    try:
        if token is None:
            token = given_token() or saved_login.secret_for(gateway_url())
        client = Client(shared("url"), token=token, **_tls_files())
        return click.get_current_context().with_resource(client)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
