"""The command line and environment of a lookup program."""

from __future__ import annotations

import os

from kvclass.host import tls
from kvclass.host.cache import Cache, default_folder
from kvclass.host.failures import Usage
from kvclass.host.tokens import find_token
from kvclass.host.transport import DEFAULT_URL, LookupConnection

# A gateway takes 3 s to give up on a silent Redis, and then still answers.
DEFAULT_TIMEOUT = "10"
LONGEST_TIMEOUT = 3600

# For a program that has no cache.
CONNECTION = ("url", "token-file", "timeout", *tls.OPTIONS)
SHARED = (*CONNECTION, "cache-dir")
TLS_HELP = "\n".join(f"  {f'--{name} FILE':<19}{text}" for name, text in tls.OPTIONS.items())
SHARED_HELP = f"""\
  --url URL          the gateway (KVCLASS_URL; default {DEFAULT_URL})
  --token-file FILE  holds the token (KVCLASS_TOKEN_FILE, or the token in KVCLASS_TOKEN)
{TLS_HELP}
  --cache-dir DIR    keeps the last answers (KVCLASS_CACHE_DIR; default /var/cache/kvclass
                     for root, else ~/.cache/kvclass)
  --timeout SECONDS  for the whole request (KVCLASS_TIMEOUT; default {DEFAULT_TIMEOUT})

Exit status: 0 answered, 1 refused or not found, 2 usage, 3 unreachable and nothing cached.
"""


class Options:
    """`--option VALUE` or `--option=VALUE` for each of `known`; the other words are `names`."""

    def __init__(self, arguments: list[str], known: tuple[str, ...] = SHARED) -> None:
        self.given: dict[str, str] = {}
        self.names: list[str] = []
        words = iter(arguments)
        for word in words:
            if word == "--":
                self.names.extend(words)
            elif word.startswith("-"):
                option, equals, value = word.partition("=")
                if not option.startswith("--") or option[2:] not in known:
                    raise Usage(f"unknown option {option!r}")
                value = value if equals else next(words, "")
                if not value:
                    raise Usage(f"{option} needs a value")
                self.given[option[2:]] = value
            else:
                self.names.append(word)

    def gateway(self) -> LookupConnection:
        files = tls.ClientTls(*map(self.given.get, tls.OPTIONS))
        return LookupConnection(
            self._setting("url") or DEFAULT_URL, self._token(), self._timeout(), files
        )

    def cache(self) -> Cache:
        return Cache(self._setting("cache-dir") or default_folder())

    def _setting(self, option: str) -> str | None:
        variable = "KVCLASS_" + option.upper().replace("-", "_")
        return self.given.get(option) or os.environ.get(variable)

    def _timeout(self) -> float:
        text = self._setting("timeout") or DEFAULT_TIMEOUT
        try:
            seconds = float(text)
        except ValueError:
            seconds = 0
        if not 0 < seconds <= LONGEST_TIMEOUT:
            raise Usage(
                f"the timeout {text!r} must be seconds, above 0 and up to {LONGEST_TIMEOUT}"
            )
        return seconds

    def _token(self) -> str:
        try:
            return find_token(self.given.get("token-file"))
        except ValueError as error:
            raise Usage(str(error)) from None
