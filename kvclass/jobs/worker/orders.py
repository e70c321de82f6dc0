"""How a worker or a supervisor is told to end: by signals, and by the pipe that started it."""

import os
import select
import signal
import sys
import threading

STOP = b"stop\n"
STILL_HERE = b"\n"

_SET_DUMPABLE = 4


class StopRequests:
    """`stopping`: finish the running jobs. `aborting`: kill them."""

    def __init__(self) -> None:
        self.stopping = self.aborting = False

    def obey_signals(self, *, second_aborts: bool) -> None:
        signalled = False

        def note(*_: object) -> None:
            nonlocal signalled
            self.aborting |= signalled and second_aborts
            self.stopping = signalled = True

        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, note)

    def obey_stdin(self, longest_silence: float | None = None) -> bytes:
        """Gives the first line, and follows the rest. Its end aborts."""
        with open(0, "rb", buffering=0, closefd=False) as stdin:
            first = stdin.readline()
        threading.Thread(target=self._follow, args=[longest_silence], daemon=True).start()
        return first

    def _follow(self, longest_silence: float | None) -> None:
        try:
            while select.select([0], [], [], longest_silence)[0] and (said := os.read(0, 4096)):
                if said.strip():
                    self.stopping = True
        finally:
            self.stopping = self.aborting = True


def hide_memory() -> None:
    """Linux would let a handler, as the same user, read this process's token from /proc."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)
