"""What Puppet Server keeps on disk about a host: its cached facts, and its signed certificate."""

from __future__ import annotations

import errno
import os
import stat

from kvclass.host.certificate import read_certificate
from kvclass.host.failures import Failure, Usage

# Of Puppet's and OpenVox's packages, then of Debian's. A CA was once kept in the SSL folder.
VARDIRS = ("/opt/puppetlabs/server/data/puppetserver", "/var/lib/puppetserver")
CADIRS = (
    "/etc/puppetlabs/puppetserver/ca",
    "/etc/puppetlabs/puppet/ssl/ca",
    "/etc/puppet/puppetserver/ca",
    "/var/lib/puppet/ssl/ca",
)
_FACT_FILES = ("server_data/facts/{}.json", "yaml/facts/{}.yaml")
_CERTIFICATE_FILES = ("signed/{}.pem",)


class File:
    def __init__(self, path: str, content: bytes, written: float) -> None:
        self.path = path
        self.content = content
        self.written = written


def folders(option: str, given: str | None, usual: tuple[str, ...], notes: list[str]) -> list[str]:
    """Puppet Server's user can enter its own folders, so one that is closed is not in use here."""
    found = []
    for folder in [given] if given else usual:
        try:
            os.stat(os.path.join(folder, "."))
            found.append(folder)
        except OSError as error:
            if given:
                raise Usage(f"cannot use {option} {folder}: {error.strerror}") from None
            if isinstance(error, PermissionError):
                notes.append(f"nothing is sent from {folder}, which this user may not read")
    return found


def cached_facts(vardirs: list[str], name: str) -> File | None:
    file = _newest(vardirs, _FACT_FILES, name)
    if file and not file.content.strip():
        raise Failure(f"cannot read {file.path}: it is empty")
    return file


def trusted_facts(cadirs: list[str], name: str) -> str | None:
    """Puppet's `$trusted`, as JSON."""
    file = _newest(cadirs, _CERTIFICATE_FILES, name)
    if file is None:
        return None
    try:
        certname, extensions = read_certificate(file.content)
    except ValueError as error:
        raise Failure(f"cannot read {file.path}: {error}") from None
    if certname != name:
        raise Failure(f"{file.path} is the certificate of {certname}, not of {name}")
    # To kvclass both are one host, so this one would get the other's secrets and replace its facts.
    folded = name.lower().rstrip(".")
    if folded != name and _newest(cadirs, _CERTIFICATE_FILES, folded):
        raise Failure(f"{name} would pass for {folded}, which has a certificate of its own")
    hostname, _, domain = certname.partition(".")
    pairs = ",".join(f"{_json(key)}:{_json(value)}" for key, value in extensions.items())
    return (
        f'{{"authenticated":"remote","certname":{_json(certname)},"hostname":{_json(hostname)},'
        f'"domain":{_json(domain) if domain else "null"},"extensions":{{{pairs}}}}}'
    )


def _newest(tops: list[str], patterns: tuple[str, ...], name: str) -> File | None:
    if "/" in name:  # It has no file, and must not lead to another's.
        return None
    paths = (os.path.join(top, pattern.format(name)) for top in tops for pattern in patterns)
    return max(filter(None, map(_read, paths)), key=lambda file: file.written, default=None)


def _read(path: str) -> File | None:
    """A file that may be there is never taken for missing: that would change a host's classes."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise Failure(f"cannot read {path}: it is not a regular file")
            return File(path, file.read(), status.st_mtime)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENAMETOOLONG):
            return None
        raise Failure(f"cannot read {path}: {error.strerror}") from None


def _json(text: str) -> str:
    """Importing json would add a tenth to each lookup."""
    escaped = (
        each if each >= " " and each not in '"\\' else f"\\u{ord(each):04x}" for each in text
    )
    return f'"{"".join(escaped)}"'
