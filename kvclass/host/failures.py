"""Why a program has no answer. Each reason has its exit status."""


def is_unclassified(status: int, body: bytes) -> bool:
    """A lookup's own 404 or 410, and not a proxy's or that of a wrong URL."""
    if status == 410:
        return b"urn:kvclass:problem:retired" in body
    return status == 404 and b"urn:kvclass:problem:not-found" in body


class Failure(Exception):
    exit_status = 1


class Refused(Failure):
    """The gateway said no. That is final: the cache is not asked."""


class Usage(Failure):
    exit_status = 2


class Unreachable(Failure):
    """No whole answer came from the gateway."""

    exit_status = 3
