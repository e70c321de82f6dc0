"""`kvclass worker`."""

import contextlib
import json
import os
import shlex
import sys
import time
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from kvclass.access.scopes import Principal, fits
from kvclass.cli import output
from kvclass.cli.options import gateway_options, given_token, shared
from kvclass.client import Client
from kvclass.errors import Forbidden, Unavailable, counted
from kvclass.host import tls
from kvclass.host.backoff import RandomPauses
from kvclass.host.transport import DEFAULT_URL
from kvclass.jobs.worker import cache
from kvclass.jobs.worker.config import MOST_WORKERS, Config, read_config
from kvclass.jobs.worker.orders import StopRequests, hide_memory
from kvclass.jobs.worker.remote import check_token, ssh_command
from kvclass.jobs.worker.supervisor import JOBS_FAILED, LONGEST_SILENCE_SECONDS, Launch, Supervisor

Answer = TypeVar("Answer")

_SHORTEST_TOKEN = 16  # A placeholder such as "x" is part of many innocent values.
_WORKER = [sys.executable, "-P", "-m", "kvclass.cli.jobs.worker_process"]


@click.command()
@click.option(
    "--count",
    type=click.IntRange(0, MOST_WORKERS),
    metavar="N",
    help="Jobs to run at once on this machine. Default: 1, or `local` of --config.",
)
@click.option("--queue", "queues", multiple=True, metavar="NAME", help="Only this one. Repeatable.")
@click.option("--remote", is_flag=True, help="Take no jobs of queues with `remote: false`.")
@click.option("--until-idle", is_flag=True, help="End when no job is ready; exit 1 if one failed.")
@click.option(
    "--cache-dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="For the queues' files. Default: ~/.cache/kvclass/worker, or in /var/cache for root.",
)
@click.option(
    "--config",
    "config_file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A workers.yaml, with workers to start over SSH.",
)
@click.option("--dry-run", is_flag=True, help="Print what would be started, and start nothing.")
@click.option("--attached", is_flag=True, hidden=True)  # The far end of an SSH connection.
@gateway_options
def worker(
    count: int | None,
    queues: tuple[str, ...],
    remote: bool,
    until_idle: bool,
    cache_dir: Path | None,
    config_file: Path | None,
    dry_run: bool,
    attached: bool,
) -> None:
    """Run the jobs of queues.

    SIGTERM or Ctrl-C lets the running jobs finish. A second one kills them.
    """
    hide_memory()
    config = read_config(config_file) if config_file else Config(1, [])
    count = config.local if count is None else count
    if not count and not config.remote:
        raise click.UsageError("there is no worker to start")
    url = (shared("url") or os.environ.get("KVCLASS_URL") or DEFAULT_URL).strip()
    commands = [ssh_command(host, url, queues, until_idle) for host in config.remote]
    if dry_run:
        output.say(f"{counted(count, 'worker')} here")
        for command in commands:
            output.say(shlex.join(command))
        return

    orders = StopRequests()
    orders.obey_signals(second_aborts=True)
    if attached:
        token = orders.obey_stdin(LONGEST_SILENCE_SECONDS).decode(errors="replace").strip()
    else:
        token = given_token()
    gateway = {"url": url, "token": token, **{name: shared(f"tls_{name}") for name in tls.OPTIONS}}

    def ask(question: Callable[[Client], Answer], **credential: str) -> Answer:
        return _ask(question, gateway | credential, orders, patient=not until_idle)

    launches, tokens = [], {token}
    for host, command in zip(config.remote, commands, strict=True):
        if (its_token := host.token()) not in tokens or its_token == token:
            ask(partial(check_token, host.host), token=its_token, cert="", key="")
        tokens.add(its_token)
        launches.append(Launch(f"the connection to {host.host}", command, its_token))
    if count:
        cache_dir = (cache_dir or cache.default_folder()).expanduser().absolute()
        cache.make_private(cache_dir)
        is_admin = _may_work(ask(Client.whoami), queues).is_admin
        settings = {
            "client": gateway,
            "cache_dir": str(cache_dir),
            "queues": queues,
            "local": is_admin and not remote,
            "until_idle": until_idle,
        }
        launches += [Launch("a worker", _WORKER, json.dumps(settings))] * count
    over_ssh = f" and {sum(host.count for host in config.remote)} over SSH" if commands else ""
    _say(f"starting {counted(count, 'worker')} here{over_ssh}, for {url}")
    supervisor = Supervisor(launches, _environment_without(tokens), orders, until_idle, _say)
    if not supervisor.run():
        click.get_current_context().exit(1)
    if supervisor.jobs_failed:
        click.get_current_context().exit(JOBS_FAILED if attached else 1)


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # A log that is gone must not end running jobs.
        output.note(message)


def _ask(
    question: Callable[[Client], Answer],
    gateway: dict[str, Any],
    orders: StopRequests,
    patient: bool,
) -> Answer:
    """A service may be started before its gateway is."""
    try:
        client = Client(**gateway, timeout=10)
    except ValueError as error:
        raise click.UsageError(str(error)) from None
    pauses, next_try = RandomPauses(0.25, 10), 0.0
    with client:
        while not orders.stopping:
            if time.monotonic() >= next_try:
                try:
                    return question(client)
                except Unavailable as error:
                    if not patient:
                        raise
                    next_try = time.monotonic() + (seconds := pauses.next())
                    _say(f"{error.detail}; trying again in {seconds:.1f} s")
            time.sleep(0.05)
    raise click.exceptions.Exit


def _may_work(who: dict[str, Any], queues: Collection[str]) -> Principal:
    principal = Principal(who["name"], tuple(who["scope"]))
    if not principal.queues:
        raise Forbidden(f"a worker needs the scope worker or admin, not {', '.join(who['scope'])}")
    for name in queues:
        if not fits(principal.queues, name):
            raise Forbidden(f"the queue {name} needs the scope worker:{name}")
    return principal


def _environment_without(tokens: Collection[str]) -> dict[str, str]:
    """Under whatever name they were set."""
    real = [token for token in tokens if len(token) >= _SHORTEST_TOKEN]
    return {
        name: value
        for name, value in os.environ.items()
        if name != "KVCLASS_TOKEN" and not any(token in value for token in real)
    }
