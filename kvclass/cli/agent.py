"""`kvclass agent`: the same program that hosts run from kvclass.pyz."""

import click

from kvclass.cli.options import forwarded


@click.command(add_help_option=False, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def agent(ctx: click.Context, arguments: tuple[str, ...]) -> None:
    """Send this host's facts, and follow its classification."""
    from kvclass.host.agent.main import main

    ctx.exit(main([*forwarded(), *arguments]))
