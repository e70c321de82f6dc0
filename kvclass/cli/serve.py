"""`kvclass serve`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from kvclass.cli.config_file import config_option
from kvclass.cli.serve_sign_in import checked_oidc, sign_in_options
from kvclass.model import limits

if TYPE_CHECKING:
    from kvclass.web.config import TlsConfig

STORE_OPTIONS = ("data", "redis", "memory")
POSITIVE = click.IntRange(min=1)


@click.command(context_settings={"show_default": True})
@config_option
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
    help="Use this Redis: redis://, redis+sentinel://, redis+cluster://, each also as rediss, or "
    "unix://. Set KVCLASS_REDIS instead to keep a password off the command line.",
)
@click.option(
    "--min-replicas",
    type=click.IntRange(min=0),
    show_default="1 with Sentinel or a Cluster, else 0",
    envvar="KVCLASS_MIN_REPLICAS",
    help="Acknowledge a write only when this many replicas of --redis have it.",
)
@click.option(
    "--allow-data-loss",
    is_flag=True,
    envvar="KVCLASS_ALLOW_DATA_LOSS",
    help="Take writes even though --redis does not sync them to disk.",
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
    default=limits.CACHE_BYTES // limits.MIB,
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
@click.option(
    "--tls-cert",
    metavar="FILE",
    envvar="KVCLASS_TLS_CERT",
    help="Speak HTTPS, with this certificate.",
)
@click.option(
    "--tls-key",
    metavar="FILE",
    envvar="KVCLASS_TLS_KEY",
    help="Its key, unless that is in the same file.",
)
@click.option(
    "--tls-ca",
    metavar="FILE",
    envvar="KVCLASS_TLS_CA",
    help="Accept client certificates from these CAs. Closes the gateway.",
)
@click.option(
    "--tls-crl",
    metavar="FILE",
    envvar="KVCLASS_TLS_CRL",
    help="Refuse the certificates that this file revokes. Read again when it changes.",
)
@click.option(
    "--cert-scope",
    metavar="GLOB=SCOPE,...",
    multiple=True,
    envvar="KVCLASS_CERT_SCOPES",
    help="Give scopes to the client certificates with matching names. May be repeated.",
)
@sign_in_options
@click.option(
    "--access-log",
    type=click.Path(dir_okay=False),
    envvar="KVCLASS_ACCESS_LOG",
    help="Add a line to this file for each request.",
)
@click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="KVCLASS_LOG_FORMAT",
    help="The form of those lines.",
)
@click.option(
    "--no-auth",
    is_flag=True,
    help="Let anyone who can reach --host read and write, until the first token exists.",
)
def serve(
    host: str,
    port: int,
    data: str,
    redis: str | None,
    min_replicas: int | None,
    allow_data_loss: bool,
    memory: bool,
    workers: int,
    namespace: str,
    cache_mb: int,
    history_revisions: int,
    history_mb: int,
    tls_cert: str | None,
    tls_key: str | None,
    tls_ca: str | None,
    tls_crl: str | None,
    cert_scope: tuple[str, ...],
    oidc_issuer: str | None,
    oidc_client_id: str | None,
    group_scope: tuple[str, ...],
    oidc_groups_claim: str,
    oidc_public_url: str | None,
    access_log: str | None,
    log_format: str,
    no_auth: bool,
) -> None:
    """Run the gateway, with a private Redis unless given another."""
    # Imported here, so that `kvclass --help` need not load a server.
    from kvclass.server import first_token, listeners, redis_url
    from kvclass.server.run import run
    from kvclass.store import location
    from kvclass.store.connection import MEMORY, Address
    from kvclass.web.access.socket_owner import can_be_told
    from kvclass.web.access_log import append
    from kvclass.web.config import GatewayConfig

    store = _chosen_store()
    if store == "memory" and workers > 1:
        raise click.UsageError("--memory lives in one process, so it cannot have several --workers")
    if min_replicas and store != "redis":
        raise click.UsageError("--min-replicas needs --redis, since no other store has replicas")
    if store == "data" and not data:
        raise click.UsageError("--data needs a folder")
    endpoint = listeners.resolve(host, port)
    oidc = checked_oidc(
        oidc_issuer, oidc_client_id, group_scope, oidc_groups_claim, oidc_public_url
    )
    if access_log is not None:
        append(access_log, b"")  # A bad path is reported before anything has started.
    closed_by = "--tls-ca" if tls_ca else "--oidc-issuer" if oidc else None
    if first_token.chosen_secret():
        closed_by = first_token.VARIABLE
    if closed_by and no_auth:
        raise click.UsageError(f"{closed_by} closes the gateway, so it cannot go with --no-auth")
    url, folder, kept = MEMORY, None, "in memory; nothing is kept"
    if store == "redis":
        url = redis_url.check(redis or "")
        kept = f"in {redis_url.without_secrets(url)}"
    elif store == "data":
        folder = Path(data).absolute()
        kept = f"in {click.format_filename(folder)}"
    knows_users = endpoint.is_loopback and can_be_told(endpoint.family, endpoint.address[0])
    if min_replicas is None:
        min_replicas = 1 if location.parse(url) else 0  # Only those fail over by themselves.
    config = GatewayConfig(
        Address(url, namespace, min_replicas, allow_data_loss),
        on_loopback=endpoint.is_loopback,
        closed=bool(closed_by) or not (knows_users or no_auth),
        no_auth=no_auth,
        tls=_checked_tls(tls_cert, tls_key, tls_ca, tls_crl, cert_scope),
        oidc=oidc,
        access_log=access_log or "",
        log_format=log_format,
        history_revisions=history_revisions,
        history_bytes=history_mb * limits.MIB,
        cache_bytes=cache_mb * limits.MIB,
    )

    def announce(bound: listeners.Endpoint) -> None:
        scheme = "https" if config.tls else "http"
        click.echo(f"kvclass is listening on {scheme}://{bound} (data {kept})")

    run(config, folder, endpoint, workers, announce)


def _checked_tls(
    cert: str | None, key: str | None, ca: str | None, crl: str | None, grants: tuple[str, ...]
) -> "TlsConfig | None":
    from kvclass.access.certificate_scopes import parse_grant
    from kvclass.web.certificates import Certificates
    from kvclass.web.config import TlsConfig

    if "" in (cert, key, ca, crl):  # An unset shell variable must not turn a check off.
        raise click.UsageError("--tls-cert, --tls-key, --tls-ca and --tls-crl each need a file")
    if (crl or grants) and not ca:
        raise click.UsageError(f"{'--tls-crl' if crl else '--cert-scope'} needs --tls-ca")
    if (key or ca) and not cert:
        raise click.UsageError(f"{'--tls-key' if key else '--tls-ca'} needs --tls-cert")
    if not cert:
        return None
    config = TlsConfig(cert, key or "", ca or "", crl or "", tuple(map(parse_grant, grants)))
    Certificates(config)  # A bad file is reported once, before anything has started.
    return config


def _chosen_store() -> str:
    """The command line wins, then the environment, then --config. None may name two stores."""
    source_of = click.get_current_context().get_parameter_source
    spellings: dict[ParameterSource, Callable[[str], str]] = {
        ParameterSource.COMMANDLINE: lambda name: f"--{name}",
        ParameterSource.ENVIRONMENT: lambda name: f"KVCLASS_{name.upper()}",
        ParameterSource.DEFAULT_MAP: str,
    }
    for source, spelled in spellings.items():
        given = [name for name in STORE_OPTIONS if source_of(name) == source]
        if len(given) > 1:
            names = map(spelled, given)
            raise click.UsageError(f"{' and '.join(names)} each name a store; give only one")
        if given:
            return given[0]
    return "data"
