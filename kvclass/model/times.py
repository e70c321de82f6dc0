"""Times and ages, as people write them."""

import re
import time
from datetime import UTC, datetime

from kvclass.errors import Malformed

UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)([smhdw])")
# A "+" that was not escaped in a URL arrives as a space.
_SPACED_OFFSET = re.compile(r"(?<=:[0-9]{2})((?:\.[0-9]+)?) ([0-9]{2}:?[0-9]{2})$")


def age_seconds(text: str) -> float | None:
    """Of `90s`, `2h` or `7d`; None for anything else."""
    found = _AGE.fullmatch(text.lower())
    return float(found[1]) * UNIT_SECONDS[found[2]] if found else None


def parse_time(text: str, what: str) -> float:
    """An ISO 8601 time, in UTC unless it says otherwise, or an age counted back from now."""
    if (age := age_seconds(text)) is not None:
        return time.time() - age
    try:
        moment = datetime.fromisoformat(_SPACED_OFFSET.sub(r"\1+\2", text))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        raise Malformed(
            f"{what} must be a time such as 2031-04-09T12:00:00Z or an age such as 2h, "
            f"not {text!r:.60}"
        ) from None


def time_text(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
