"""aiohttp's log, without the lines of requests that it cannot parse: one may hold a token."""

import logging

from aiohttp.http_exceptions import HttpProcessingError

server_log = logging.getLogger("aiohttp.server")


def _without_request_text(record: logging.LogRecord) -> bool:
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, HttpProcessingError):
        record.msg = f"{record.getMessage()}: not valid HTTP ({type(error).__name__})"
        record.args, record.exc_info = (), None
    return True


server_log.addFilter(_without_request_text)
