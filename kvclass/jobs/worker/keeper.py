"""Stands between a worker and one command, so that none of the command's processes gets away.

Run as a script, with a socket to the worker. It reads its order there, and writes the command's
exit status. A byte from the worker asks it to end the command with grace, and so does the socket's
closing, as when the worker is killed. It imports little, to start quickly.
"""

import marshal
import os
import select
import signal
import sys
import time

_SET_CHILD_SUBREAPER = 36
_LONGEST_SWEEP_SECONDS = 5


def main(line: int) -> None:
    os.set_inheritable(line, False)
    with open(line, "rb", closefd=False) as orders:
        command, env, cwd, grace, leave_children, pipes, held = marshal.load(orders)
    for handle in (*pipes, *held):
        os.set_inheritable(handle, False)
    _adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    # A service manager may signal every process. The worker decides what ends, and when.
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        os.chdir(cwd)
        os.environ["PATH"] = env.get("PATH", os.defpath)
        child = os.posix_spawnp(
            command[0], command, env, setpgroup=0, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ)
        )
    except (OSError, ValueError) as error:
        _tell(line, getattr(error, "strerror", None) or str(error))
        return
    os.close(0)
    status: int | None = None
    deadline: float | None = None
    watched = [line, woken]
    while status is None and (deadline is None or time.monotonic() < deadline):
        left = None if deadline is None else max(0, deadline - time.monotonic())
        ready = _readable(watched, left)
        if line in ready:
            if not _read(line):
                # With nobody to read its output, the command would block, or die of SIGPIPE.
                watched = [woken, *pipes]
            if deadline is None:  # Once: a second signal makes some tools give up their state.
                deadline = time.monotonic() + grace
                _signal(child, signal.SIGTERM)
        for pipe in set(pipes).intersection(ready):
            _read(pipe)
        if woken in ready:
            os.read(woken, 4096)
            status = _reap().get(child)
    if deadline is not None or not leave_children:
        _sweep(child)
    _tell(line, -signal.SIGKILL.value if status is None else status)


def _readable(handles: list[int], seconds: float | None) -> list[int]:
    poll = select.poll()
    for handle in handles:
        poll.register(handle, select.POLLIN)
    return [handle for handle, _ in poll.poll(None if seconds is None else seconds * 1000)]


def _read(handle: int) -> bytes:
    try:
        return os.read(handle, 65_536)
    except OSError:
        return b""


def _adopt_orphans() -> None:
    """On Linux a process that leaves its session and its parent then still counts as a child."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _sweep(group: int) -> None:
    """The children of each one killed become ours, and are killed in the next round."""
    _signal(-group, signal.SIGKILL)
    deadline = time.monotonic() + _LONGEST_SWEEP_SECONDS
    while (children := _children()) and time.monotonic() < deadline:
        for child in children:
            _signal(child, signal.SIGKILL)
        time.sleep(0.005)
        _reap()


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _reap() -> dict[int, int]:
    ended: dict[int, int] = {}
    while True:
        try:
            child, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            child = 0
        if not child:
            return ended
        ended[child] = os.waitstatus_to_exitcode(status)


def _signal(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


def _tell(line: int, outcome: int | str) -> None:
    try:
        os.write(line, marshal.dumps(outcome))
    except OSError:
        return


if __name__ == "__main__":
    main(int(sys.argv[1]))
