"""kvclass mirror: keeps every host's ENC answer in a folder that kvclass-enc can fall back on."""

from __future__ import annotations

import contextlib
import fcntl
import os
import queue
import signal
import sys
import threading
import time

from kvclass.host.api import Api
from kvclass.host.backoff import Backoff
from kvclass.host.cache import Cache
from kvclass.host.events import Event
from kvclass.host.failures import Failure, Refused, Unreachable, Usage
from kvclass.host.mirror_copies import Copies
from kvclass.host.options import CONNECTION, DEFAULT_TIMEOUT, TLS_HELP, Options
from kvclass.host.transport import DEFAULT_URL

HELP = f"""\
Usage: kvclass mirror [OPTIONS] DIR

Keep every host's ENC answer in DIR, for `kvclass-enc --cache-dir DIR` to use in an outage.

  --once             copy everything and exit, instead of following changes
  --url URL          the gateway (KVCLASS_URL; default {DEFAULT_URL})
  --token-file FILE  holds the token (KVCLASS_TOKEN_FILE, or the token in KVCLASS_TOKEN)
{TLS_HELP}
  --timeout SECONDS  for each request (KVCLASS_TIMEOUT; default {DEFAULT_TIMEOUT})

Exit status: 0 done, 1 refused or DIR unusable, 2 usage, 3 unreachable (with --once).
"""

_FULL_SYNC_SECONDS = 900.0  # For copies of unregistered hosts, of which the feed says nothing.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 30.0


def main(arguments: list[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    if "--help" in words or "-h" in words:
        sys.stdout.write(HELP)
        return 0
    try:
        options = Options([w for w in words if w != "--once"], CONNECTION)
        if len(options.names) != 1 or not options.names[0]:
            raise Usage("give one folder; see kvclass mirror --help")
        api, folder = Api.of(options.gateway()), options.names[0]
        _lock(folder)
        copies = Copies(api, Cache(folder))
        if "--once" in words:
            _say(copies.sync_all())
            return Refused.exit_status if copies.refusals else 0
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with contextlib.suppress(KeyboardInterrupt):
            _keep_following(api, copies)
    except Failure as failure:
        _say(failure)
        return failure.exit_status
    except OSError as error:
        _say(f"cannot use the folder: {error}")
        return 1
    return 0


def _lock(folder: str) -> None:
    """Keeps a second mirror out of the folder, until this process ends."""
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.stat(folder).st_uid != os.geteuid():
        raise Refused(f"{folder} belongs to another user; run as the user that runs kvclass-enc")
    try:
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refused(f"another mirror is already keeping {folder}") from None


def _keep_following(api: Api, copies: Copies) -> None:
    backoff = Backoff(_FIRST_PAUSE, _LONGEST_PAUSE, _say)
    while True:
        started = time.monotonic()
        try:
            _follow(api, copies)
        except (Failure, OSError) as error:
            if isinstance(error, Refused) and not copies.has_synced:
                raise  # A wrong token or URL, which waiting will not mend.
            if time.monotonic() - started > _LONGEST_PAUSE:
                backoff.reset()
            backoff.wait(f"{error}; the copies are kept")


def _follow(api: Api, copies: Copies) -> None:
    """The feed opens before the full sync starts, so no change falls between them."""
    inbox: queue.Queue[Event | Failure] = queue.Queue()
    done = threading.Event()
    threading.Thread(target=_read_feed, args=(api, inbox, done), daemon=True).start()
    due: float | None = None
    try:
        while True:
            arrived = []
            with contextlib.suppress(queue.Empty):
                arrived.append(inbox.get(timeout=due and max(0.0, due - time.monotonic())))
                while True:  # Changes that came during a sync are taken together.
                    arrived.append(inbox.get_nowait())
            names: set[str] = set()
            for item in arrived:
                if isinstance(item, Failure):
                    raise item
                if item.name == "change":
                    names.update(_hosts_in(item))
                elif item.name in ("ready", "reset"):
                    due = time.monotonic()
            if due is not None and due <= time.monotonic():
                _say(copies.sync_all())
                due = time.monotonic() + _FULL_SYNC_SECONDS
            elif names:
                _say(copies.sync(names))
    finally:
        done.set()


def _read_feed(api: Api, inbox: queue.Queue[Event | Failure], done: threading.Event) -> None:
    ending: Failure = Unreachable(f"{api.url} closed the feed")
    try:
        with contextlib.closing(api.events("/watch", q="name:*")) as events:
            for event in events:
                if done.is_set():
                    return
                inbox.put(event)
    except Failure as failure:
        ending = failure
    finally:
        inbox.put(ending)


def _hosts_in(event: Event) -> list[str]:
    try:
        change = event.data
        return [*change["enter"], *change["leave"], *change["change"]]
    except (KeyError, TypeError):
        raise Unreachable("the feed sent a broken event") from None


def _say(message: object) -> None:
    print(f"kvclass mirror: {message}", file=sys.stderr, flush=True)
