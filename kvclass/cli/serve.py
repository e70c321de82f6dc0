"""`kvclass serve`."""

from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from kvclass import limits

STORE_OPTIONS = ("data", "redis", "memory")
POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
# Not KVCLASS_PORT: Kubernetes sets that for a service named kvclass.
@click.option(
    "--host", default="127.0.0.1", envvar="KVCLASS_LISTEN_HOST", help="Address to listen on."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8150,
    envvar="KVCLASS_LISTEN_PORT",
    help="Port to listen on; 0 picks a free one.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False),
    default="kvclass-data",
    envvar="KVCLASS_DATA",
    help="Run a private Redis, with its files in this folder.",
)
@click.option(
    "--redis",
    metavar="URL",
    envvar="KVCLASS_REDIS",
    help="Use this Redis: redis://, rediss:// or unix://. Set KVCLASS_REDIS instead to keep a "
    "password off the command line.",
)
@click.option("--memory", is_flag=True, help="Try kvclass without Redis. Nothing is kept.")
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    envvar="KVCLASS_WORKERS",
    help="Gateway processes that share the port.",
)
@click.option(
    "--namespace",
    default="kvclass",
    envvar="KVCLASS_NAMESPACE",
    help="Prefix of the keys, so that several stores can share a Redis.",
)
@click.option(
    "--cache-mb",
    type=click.IntRange(min=0),
    envvar="KVCLASS_CACHE_MB",
    help="Memory for rendered answers in each worker, in MiB.",
)
@click.option(
    "--history-revisions",
    type=POSITIVE,
    default=limits.HISTORY_REVISIONS,
    envvar="KVCLASS_HISTORY_REVISIONS",
    help="Most revisions to keep in the history.",
)
@click.option(
    "--history-mb",
    type=POSITIVE,
    default=limits.HISTORY_BYTES // limits.MIB,
    envvar="KVCLASS_HISTORY_MB",
    help="Most history to keep, in MiB.",
)
@click.option("--no-auth", is_flag=True, help="Let anyone who can reach --host read and write.")
def serve(
    host: str,
    port: int,
    data: str,
    redis: str | None,
    memory: bool,
    workers: int,
    namespace: str,
    cache_mb: int | None,
    history_revisions: int,
    history_mb: int,
    no_auth: bool,
) -> None:
    """Run the gateway, with a private Redis unless given another."""
    # Imported here, so that `kvclass --help` need not load a server.
    from kvclass.server import listeners, redis_url
    from kvclass.server.run import run
    from kvclass.store.connection import MEMORY, Address
    from kvclass.web.config import GatewayConfig

    store = _chosen_store()
    if store == "memory" and workers > 1:
        raise click.UsageError("--memory lives in one process, so it cannot have several --workers")
    if store == "data" and not data:
        raise click.UsageError("--data needs a folder")
    endpoint = listeners.resolve(host, port)
    if not endpoint.is_loopback and not no_auth:
        raise click.UsageError(
            f"anyone who can reach {endpoint} could reclassify every host; "
            "listen on 127.0.0.1, or pass --no-auth if the network is trusted"
        )
    url, folder, kept = MEMORY, None, "in memory; nothing is kept"
    if store == "redis":
        url = redis_url.check(redis or "")
        kept = f"in {redis_url.without_secrets(url)}"
    elif store == "data":
        folder = Path(data).absolute()
        kept = f"in {click.format_filename(folder)}"
    config = GatewayConfig(
        Address(url, namespace),
        on_loopback=endpoint.is_loopback,
        history_revisions=history_revisions,
        history_bytes=history_mb * limits.MIB,
    )
    if cache_mb is not None:
        config = replace(config, cache_bytes=cache_mb * limits.MIB)

    def announce(bound: listeners.Endpoint) -> None:
        click.echo(f"kvclass is listening on http://{bound} (data {kept})")

    run(config, folder, endpoint, workers, announce)


def _chosen_store() -> str:
    """The command line wins over the environment, but neither may name two stores."""
    source_of = click.get_current_context().get_parameter_source
    for source in (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT):
        given = [name for name in STORE_OPTIONS if source_of(name) == source]
        if len(given) > 1:
            typed = source == ParameterSource.COMMANDLINE
            names = [f"--{name}" if typed else f"KVCLASS_{name.upper()}" for name in given]
            raise click.UsageError(f"{' and '.join(names)} each name a store; give only one")
        if given:
            return given[0]
    return "data"
