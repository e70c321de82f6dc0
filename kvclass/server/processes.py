"""What the serve process does for each of its children, and for itself."""

import asyncio
import logging
import resource
import signal
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from kvclass.errors import KvclassError
from kvclass.host.backoff import pauses
from kvclass.store.tasks import in_background

STOP_PATIENCE_S = 20
FIRST_PAUSE_S = 0.1
LONGEST_PAUSE_S = 10

log = logging.getLogger(__name__)


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("kvclass").setLevel(logging.INFO)


def raise_open_files_limit() -> None:
    """Each connection is a file, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # macOS reports no hard limit, yet refuses a large soft one.
    for wanted in (1_048_576, 65_536, 10_240):
        if hard != resource.RLIM_INFINITY:
            wanted = min(wanted, hard)
        if soft == resource.RLIM_INFINITY or wanted <= soft:
            return
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return


def on_stop_signal(callback: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, callback)
    loop.add_signal_handler(signal.SIGINT, callback)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Ignored under nohup.
        loop.add_signal_handler(signal.SIGHUP, callback)


def describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


async def stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.terminate()
    try:
        await asyncio.wait_for(process.wait(), STOP_PATIENCE_S)
    except TimeoutError:
        log.warning("process %d did not stop in %d s; killing it", process.pid, STOP_PATIENCE_S)
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


@asynccontextmanager
async def kept_running(name: str, start: Callable[[], Awaitable[Process]]) -> AsyncIterator[None]:
    """Only the first start may fail. From then on the process is replaced whenever it ends."""
    process = await start()

    async def replace_when_ended() -> None:
        nonlocal process
        waits = pauses(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        while True:
            started = time.monotonic()
            log.warning("%s %s; starting it again", name, describe_exit(await process.wait()))
            if time.monotonic() - started > LONGEST_PAUSE_S:
                waits = pauses(FIRST_PAUSE_S, LONGEST_PAUSE_S)
            while process.returncode is not None:
                await asyncio.sleep(next(waits))
                try:
                    process = await start()
                except (KvclassError, OSError) as error:
                    log.error("%s", error)
            log.info("%s is running again", name)

    try:
        async with in_background(replace_when_ended()):
            yield
    finally:
        await stop(process)
