"""Keeps what a handler prints within bounds."""

MOST_MESSAGE = 1000
MOST_OUTPUT = 32_000


class Capture:
    """The start and the end of a stream of any length."""

    def __init__(self, most_bytes: int) -> None:
        self._half = most_bytes // 2
        self._kept = bytearray()
        self._left_out = 0

    def add(self, chunk: bytes) -> None:
        self._kept += chunk
        if (excess := len(self._kept) - 2 * self._half) > self._half:
            del self._kept[self._half : self._half + excess]
            self._left_out += excess

    def text(self) -> str:
        excess = max(0, len(self._kept) - 2 * self._half)
        if not excess and not self._left_out:
            return self._kept.decode(errors="replace")
        gap = f"\n[{self._left_out + excess:,} bytes left out]\n".encode()
        return (self._kept[: self._half] + gap + self._kept[-self._half :]).decode(errors="replace")


def bounded(text: str, most_bytes: int) -> str:
    """Also makes it valid Unicode. The allowance leaves text that was already cut as it is."""
    data = text.encode(errors="replace")
    if len(data) <= most_bytes + 100:
        return data.decode()
    capture = Capture(most_bytes)
    capture.add(data)
    return capture.text()
