"""How stored names are spelled for CFEngine, and which of them it must not get."""

import re
from collections.abc import Collection
from functools import lru_cache

COMPLETION_CLASS = "kvclass_classified"
FAILURE_CLASS = "kvclass_failed"  # Defined by contrib/cfengine/kvclass.cf.
OMITTED_VARIABLE = "kvclass_omitted"

_NOT_CANONICAL = re.compile(rb"[^A-Za-z0-9_]")

# Policy takes these for facts about the machine and the clock. Where one is true, the agent has
# defined it already; anywhere else it would run policy meant for another system or time.
_HARD_CLASS = re.compile(
    r"any|am_policy_hub|policy_server|bootstrap_mode|(32|64)_bit"
    r"|aix|darwin|freebsd|hpux|linux|netbsd|openbsd|solaris|windows"
    r"|(GMT_)?("
    r"(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Night|Morning|Afternoon|Evening"
    r"|January|February|March|April|May|June|July|August|September|October|November|December"
    r"|Yr\d{4}|Day\d\d?|Hr\d\d?(_Q[1-4])?|Min\d\d(_\d\d)?|Q[1-4]|Lcycle_\d)"
)


@lru_cache(maxsize=16_384)
def canonify(name: str) -> str:
    """As CFEngine's own canonify(), which works on bytes: 'é' becomes two underscores."""
    return _NOT_CANONICAL.sub(b"_", name.encode()).decode()


@lru_cache(maxsize=16_384)
def class_name(name: str) -> str | None:
    """None for a class that only the agent or kvclass itself may define."""
    canonical = canonify(name)
    if canonical in (COMPLETION_CLASS, FAILURE_CLASS) or _HARD_CLASS.fullmatch(canonical):
        return None
    return canonical


def variable_owners(attributes: Collection[str]) -> dict[str, str]:
    """The attribute behind each variable: the one spelled just so, else the first by name."""
    owners = dict(zip(map(canonify, attributes), attributes, strict=True))
    if len(owners) < len(attributes):
        for name in sorted(attributes, reverse=True):
            variable = canonify(name)
            owners[variable] = variable if variable in attributes else name
    owners.pop(OMITTED_VARIABLE, None)
    return owners
