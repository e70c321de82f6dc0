"""The `kvclass` command. Subcommands are imported only when they run, so it starts quickly."""

from importlib import import_module

import click

from kvclass import __version__

COMMANDS = {
    "serve": "kvclass.cli.serve:serve",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(module), attribute)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="kvclass")
def main() -> None:
    """Classify nodes for Puppet, CFEngine and others."""
