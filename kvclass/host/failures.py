"""Why a program has no answer. Each reason has its exit status."""


class Failure(Exception):
    exit_status = 1


class Refused(Failure):
    """The gateway said no. That is final: the cache is not asked."""


class Usage(Failure):
    exit_status = 2


class Unreachable(Failure):
    """No whole answer came from the gateway."""

    exit_status = 3
