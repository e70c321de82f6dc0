"""The one way that a command changes the store."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from kvclass.cli import output
from kvclass.cli.options import Decorated, gateway_options, shared, shared_option, wants_json
from kvclass.client import WriteOptions, WriteResult
from kvclass.errors import KvclassError

Result = TypeVar("Result", bound=Mapping[str, Any])

_MOST_WARNINGS = 50


def write_options(command: Decorated) -> Decorated:
    comment = shared_option("--comment", "-m", metavar="TEXT", help="Why, for the history.")
    return comment(gateway_options(command))


def write(send: Callable[[WriteOptions], Result], describe: Callable[[Result], str]) -> Result:
    """Send a write with the options that all writes share, and report on it."""
    result = send(WriteOptions(comment=shared("comment")))
    warnings = result.get("warning", [])
    output.warn(warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        output.note(f"... and {len(warnings) - _MOST_WARNINGS:,} more; --json lists them all")
    if wants_json():
        output.show_json(result)
    else:
        revision = f" (revision {result['revision']})" if result.get("changed") else ""
        output.say(describe(result) + revision)
    return result


@contextlib.contextmanager
def hint(refusal: type[KvclassError], option: str) -> Iterator[None]:
    """The gateway gives its advice as query parameters; this adds the command's option."""
    try:
        yield
    except refusal as error:
        error.detail += f" (here: {option})"
        raise


def outcome(subject: str, verb: str = "updated") -> Callable[[WriteResult], str]:
    def describe(result: WriteResult) -> str:
        if not result["changed"]:
            return f"{subject}: unchanged"
        return f"{subject}: {'created' if result.get('created') else verb}"

    return describe
