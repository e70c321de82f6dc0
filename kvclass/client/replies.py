"""Tells a gateway's answer from its refusal, and both from whatever else is at that address."""

import json
from typing import Any

from kvclass.errors import KvclassError, OutcomeUnknown, TooLarge, Unavailable, error_type
from kvclass.host import connection

_STANDARD_MEMBERS = ("type", "title", "status", "detail", "code")


class Unreachable(Unavailable):
    """No gateway answered. Nothing was changed."""

    code = "unreachable"


class UnexpectedReply(Unreachable):
    """Something answered, but not as a gateway does."""

    code = "unexpected-reply"


class Reply:
    def __init__(self, url: str, received: connection.Reply) -> None:
        self.url = url
        self.status, self.body = received.status, received.body
        self.headers, self.fields = received.headers, received.fields  # Names are in lower case.

    @property
    def succeeded(self) -> bool:
        # A sign-in page or a default site answers 200 too, and must not pass for data.
        return 200 <= self.status < 300 and "x-kvclass-revision" in self.headers

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise UnexpectedReply(f"the reply from {self.url} is not JSON") from None

    def error(self, *, writing: bool) -> KvclassError:
        if refusal := self._problem():
            return refusal
        summary = f"{self.url} answered HTTP {self.status}"
        if self.status == TooLarge.status:
            return TooLarge(f"{summary}: the request is too large")
        if self.status >= 500:
            return lost_write(summary) if writing else Unreachable(summary)
        if location := self.headers.get("location"):
            return UnexpectedReply(f"{summary}, a redirect to {location}; give the gateway's URL")
        return UnexpectedReply(f"{summary}, but not as a kvclass gateway does; check the URL")

    def _problem(self) -> KvclassError | None:
        try:
            problem = json.loads(self.body)
            code, detail = str(problem["code"]), str(problem["detail"])
        except (ValueError, TypeError, KeyError):
            return None
        error = (error_type(code) or KvclassError)(detail)
        # A newer gateway may know codes that this client does not.
        error.code, error.status = code, self.status
        error.extra = {key: value for key, value in problem.items() if key not in _STANDARD_MEMBERS}
        return error


def lost_write(cause: str) -> OutcomeUnknown:
    return OutcomeUnknown(f"{cause}; the write may or may not have been made")
