"""Workers on other machines, over SSH."""

import ipaddress
import shlex
from collections.abc import Sequence
from urllib.parse import urlsplit

from kvclass.client import Client
from kvclass.errors import Invalid, Unauthenticated
from kvclass.jobs.worker.config import Remote

_SSH_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "ForwardAgent=no",  # Handlers there must not be able to use the keys here.
    "ForwardX11=no",
    "ControlPath=none",  # A shared connection would outlive us, and keep the workers alive.
    "ConnectTimeout=15",
    "ServerAliveInterval=15",
    "ServerAliveCountMax=4",
)


def ssh_command(remote: Remote, own_url: str, queues: Sequence[str], until_idle: bool) -> list[str]:
    command = ["ssh", "-T", *(f"-o{option}" for option in _SSH_OPTIONS)]
    if remote.ssh_config:
        command += ["-F", remote.ssh_config]
    if remote.known_hosts:
        command += [f"-oUserKnownHostsFile={_ssh_path(remote.known_hosts)}"]
    if remote.identity:
        command += [f"-oIdentityFile={_ssh_path(remote.identity)}", "-oIdentitiesOnly=yes"]
    if remote.user:
        command += ["-l", remote.user]
    if remote.port:
        command += ["-p", str(remote.port)]
    words = ["worker", "--attached", "--remote", f"--count={remote.count}"]
    words += [f"--url={_url(remote, own_url)}"]
    words += [f"--queue={name}" for name in remote.queue or queues]
    words += [f"--ca={remote.ca}"] if remote.ca else []
    words += [f"--cache-dir={remote.cache_dir}"] if remote.cache_dir else []
    words += ["--until-idle"] if until_idle else []
    return [*command, "--", remote.host, f"{remote.command} {shlex.join(words)}"]


def check_token(host: str, holder: Client) -> None:
    """Checks a remote worker's token before it is sent to that machine."""
    try:
        who = holder.whoami()
    except Unauthenticated as error:
        raise Invalid(f"{host}: its token is refused: {error.detail}") from None
    if who["open"] or any(scope.partition(":")[0] != "worker" for scope in who["scope"]):
        has = (
            "the gateway has no tokens yet" if who["open"] else f"it has {', '.join(who['scope'])}"
        )
        raise Invalid(
            f"{host}: its token must have the scope worker and no other, but {has}; "
            "make one with `kvclass token create NAME --scope worker`"
        )


def _ssh_path(path: str) -> str:
    """ssh splits an option's value at spaces, and expands `%`."""
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _url(remote: Remote, own_url: str) -> str:
    if remote.url:
        try:
            Client(remote.url, token="", ca="", cert="", key="")
        except ValueError as error:
            raise Invalid(f"{remote.host}: {error}") from None
        return remote.url
    if _is_loopback(urlsplit(own_url).hostname or "") and not _is_loopback(remote.host):
        raise Invalid(f"{remote.host} cannot reach the gateway at {own_url}; give it a `url`")
    return own_url


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
