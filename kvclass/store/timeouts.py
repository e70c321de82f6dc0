"""Moves the timeouts of commands that are under way."""

import asyncio

_STEP_SECONDS = 0.25


def expire(timeout: asyncio.Timeout) -> None:
    if not timeout.expired():
        timeout.reschedule(0)


def reschedule(timeout: asyncio.Timeout, seconds: float) -> None:
    if not timeout.expired():
        timeout.reschedule(asyncio.get_running_loop().time() + seconds)


class Patience:
    """A timeout counted in steps, so that it stretches while this process is the slow one."""

    def __init__(self, timeout: asyncio.Timeout, seconds: float) -> None:
        self._timeout, self._left = timeout, seconds
        self._step()

    def _step(self) -> None:
        if self._left <= 0:
            expire(self._timeout)
            return
        self._left -= _STEP_SECONDS
        self._timer = asyncio.get_running_loop().call_later(_STEP_SECONDS, self._step)

    def close(self) -> None:
        self._timer.cancel()
