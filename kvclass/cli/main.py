"""The `kvclass` command. Subcommands are imported only when they run, so it starts quickly."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from kvclass import __version__
from kvclass.cli import output
from kvclass.cli.lazy_commands import LazyCommands
from kvclass.cli.options import gateway_options
from kvclass.cli.summaries import SUMMARIES
from kvclass.errors import KvclassError, Unavailable, did_you_mean

REFUSED = 1
UNREACHABLE = 3
PIPE_CLOSED = 141  # What a shell reports for any other program that gets SIGPIPE.
_COMPLETION = "kvclass.cli.completion"

COMMANDS = {
    "agent": "kvclass.cli.agent:agent",
    "attribute": "kvclass.cli.attribute:attribute",
    "audit": "kvclass.cli.audit:audit",
    "backup": "kvclass.cli.backup:backup",
    "change": "kvclass.cli.change:change",
    "check": "kvclass.cli.check:check",
    "class": "kvclass.cli.classes:classes",
    "code": "kvclass.cli.code:code",
    "diff": "kvclass.cli.diff:diff",
    "completion": "kvclass.cli.completion:completion",
    "explain": "kvclass.cli.explain:explain",
    "export": "kvclass.cli.export:export",
    "freeze": "kvclass.cli.freeze:freeze",
    "history": "kvclass.cli.history:history",
    "import": "kvclass.cli.importing:import_documents",
    "job": "kvclass.cli.jobs.job:job",
    "lint": "kvclass.cli.lint:lint",
    "login": "kvclass.cli.login:login",
    "logout": "kvclass.cli.login:logout",
    "mirror": "kvclass.cli.mirror:mirror",
    "node": "kvclass.cli.node:node",
    "puppet": "kvclass.cli.puppet:puppet",
    "person": "kvclass.cli.person:person",
    "policy": "kvclass.cli.policy:policy",
    "queue": "kvclass.cli.jobs.queue:queue",
    "revert": "kvclass.cli.history:revert",
    "report": "kvclass.cli.report:report",
    "search": "kvclass.cli.search:search",
    "restore": "kvclass.cli.backup:restore",
    "token": "kvclass.cli.token:token",
    "whoami": "kvclass.cli.token:whoami",
    "wait": "kvclass.cli.runs:wait",
    "watch": "kvclass.cli.watch:watch",
    "webhook": "kvclass.cli.webhook:webhook",
    "worker": "kvclass.cli.jobs.worker:worker",
    "serve": "kvclass.cli.serve:serve",
}


class Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        command = super().get_command(ctx, cmd_name)
        if command and ctx.resilient_parsing:
            import_module(_COMPLETION).offer_names(command, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, SUMMARIES[name]) for name in self.list_commands(ctx)])

    def main(self, *arguments: Any, **settings: Any) -> Any:
        atexit.register(gc.freeze)  # Or Python would look for cycles on its way out.
        if "_KVCLASS_COMPLETE" in os.environ:
            import_module(_COMPLETION)  # Registers its completer for bash.
        return super().main(*arguments, **settings)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # click's own suggestions know only commands that are already imported.
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f"no such command {args[0]!r}{did_you_mean(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Turns every expected failure into a message and an exit status."""
        _replace_closed_streams()
        try:
            return super().invoke(ctx)
        except KvclassError as error:
            from kvclass.cli.suggestions import hosts_meant  # Only failures need it.

            output.note(f"error: {error.detail}{hosts_meant(error)}")
            ctx.exit(UNREACHABLE if isinstance(error, Unavailable) else REFUSED)
        except BrokenPipeError:
            _discard_unwritten_output()
            ctx.exit(PIPE_CLOSED)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            output.note(f"error: {place}{error.strerror or error}")
            _discard_unwritten_output()
            ctx.exit(REFUSED)


def _replace_closed_streams() -> None:
    """Python gives None for a stream that the caller closed, as with `<&-`."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))


def _discard_unwritten_output() -> None:
    """Python would try it again on its way out, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    cls=Commands,
    commands=LazyCommands(COMMANDS),
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="kvclass")
@gateway_options
def main() -> None:
    """Classify nodes for Puppet, CFEngine and others.

    Exit status: 0 done, 1 refused or not found, 2 usage, 3 gateway or store unreachable.
    """
