"""Takes in request bodies, within limits of time and memory that one gateway's requests share."""

import asyncio
import traceback
import zlib
from collections.abc import AsyncIterator, Callable
from typing import Any, TypeVar

from aiohttp import web

from kvclass.errors import Malformed, TooLarge, Unavailable
from kvclass.formats import source
from kvclass.model import limits

T = TypeVar("T")

# A body up to this size is no larger than its connection's buffer, and is parsed at once.
INLINE_BYTES = 64 * 1024
_WINDOW_BITS = {"gzip": 31, "x-gzip": 31, "deflate": 15}


class _SizeClass:
    """Bodies of one size class. Each counts from its arrival until its request has ended."""

    def __init__(self) -> None:
        self._held: dict[asyncio.Task[Any], int] = {}
        self._total = 0
        self._parsing = asyncio.Lock()

    def hold(self, request: asyncio.Task[Any], size: int) -> None:
        if request not in self._held:
            self._held[request] = 0
            request.add_done_callback(self.release)
        total = self._total - self._held[request] + size
        # The oldest always goes on, so that a crowd cannot make each other all fail.
        if total > limits.BODIES_IN_FLIGHT_BYTES and request is not next(iter(self._held)):
            self.release(request)
            raise Unavailable(
                "the gateway is busy with other request bodies, up to its limit of "
                f"{source.size(limits.BODIES_IN_FLIGHT_BYTES)}; nothing changed, so try again"
            )
        self._total, self._held[request] = total, size

    def release(self, request: asyncio.Task[Any]) -> None:
        self._total -= self._held.pop(request, 0)

    async def parse(self, parse: Callable[[], T]) -> T:
        await self._parsing.acquire()
        parsing = asyncio.get_running_loop().run_in_executor(None, parse)
        # A thread outlives a client that hangs up, and keeps its turn until it ends.
        parsing.add_done_callback(self._parsed)
        return await asyncio.shield(parsing)

    def _parsed(self, parsing: asyncio.Future[Any]) -> None:
        self._parsing.release()
        if error := parsing.exception():
            traceback.clear_frames(error.__traceback__)


class Bodies:
    """Large bodies have a lane of their own, so that they never hold up a lookup's facts."""

    def __init__(self) -> None:
        self._ordinary, self._large = _SizeClass(), _SizeClass()

    async def receive(self, request: web.Request, max_bytes: int) -> bytes:
        task = asyncio.current_task()
        assert task
        announced = request.content_length or 0
        _check_size(announced, max_bytes)
        is_whole = 0 < announced <= INLINE_BYTES and request.content.is_eof()
        if is_whole and "Content-Encoding" not in request.headers:
            return request.content.read_nowait()
        body = bytearray()
        async for chunk in _decoded(request):
            body += chunk
            _check_size(len(body), max_bytes)
            if len(body) > INLINE_BYTES:
                lane = self._lane(max(announced, len(body)))
                if lane is self._large:
                    self._ordinary.release(task)
                lane.hold(task, len(body))  # What has come: a mere promise reserves nothing.
        return bytes(body)

    async def parse(self, size: int, parse: Callable[[], T]) -> T:
        """On a thread, and one at a time: parsing takes many times a text's size."""
        return await self._lane(size).parse(parse)

    def _lane(self, size: int) -> _SizeClass:
        return self._large if size > limits.DOCUMENT_BYTES else self._ordinary


async def chunks(request: web.Request, most_seconds: float) -> AsyncIterator[bytes]:
    """The body as it was sent. Each chunk buys time for the next, so a drip runs out of it."""
    clock = asyncio.get_running_loop().time
    end, patience = clock() + most_seconds, float(limits.SILENCE_SECONDS)
    while not request.content.at_eof():
        asked = clock()
        try:
            async with asyncio.timeout(min(patience, end - asked)):
                chunk = await request.content.readany()
        except TimeoutError:
            if patience > end - asked:
                cause = f"took over the limit of {most_seconds} s to send"
            else:
                cause = (
                    f"came too slowly: it fell {limits.SILENCE_SECONDS} s behind "
                    f"{limits.SLOWEST_BYTES_PER_SECOND:,} bytes a second"
                )
            raise Malformed(f"the body {cause}") from None
        except web.RequestPayloadError as error:
            raise Malformed(f"the body could not be read: {error}") from None
        earned = len(chunk) / limits.SLOWEST_BYTES_PER_SECOND - (clock() - asked)
        patience = min(patience + earned, limits.SILENCE_SECONDS)
        yield chunk


async def _decoded(request: web.Request) -> AsyncIterator[bytes]:
    """aiohttp would also inflate a body that was refused, to throw it away."""
    encoding = request.headers.get("Content-Encoding", "").strip().lower()
    if encoding not in ("", "identity", *_WINDOW_BITS):
        raise Malformed(f"Content-Encoding must be gzip or deflate, not {encoding!r:.60}")
    inflater = zlib.decompressobj(_WINDOW_BITS[encoding]) if encoding in _WINDOW_BITS else None
    async for chunk in chunks(request, limits.BODY_SECONDS):
        if inflater is None:
            yield chunk
            continue
        try:
            piece = inflater.decompress(chunk, INLINE_BYTES)
            while piece:
                yield piece
                await asyncio.sleep(0)
                piece = inflater.decompress(inflater.unconsumed_tail, INLINE_BYTES)
        except zlib.error as error:
            raise Malformed(f"the body is not valid {encoding}: {error}") from None
        if inflater.unused_data:
            raise Malformed(f"the body goes on after the end of its {encoding} data")
    if inflater and request.body_exists and not inflater.eof:
        raise Malformed(f"the body's {encoding} data is cut short")


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise TooLarge(f"the body is over the limit of {source.size(max_bytes)}")


def let_go(error: BaseException | None) -> None:
    """A refusal's frames hold the body, in cycles that the collector may not look at for long."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error.__traceback__, error = None, error.__context__
