"""Which cached answers stand in for a gateway. Each belongs to the store that gave it."""

from __future__ import annotations

from kvclass.host.cache import Cache

# The store's id. In the 404 of a store in which nothing is declared, "; empty" follows.
STORE_HEADER = "x-kvclass-store"
_STORE_OF_URL = "store"


class LastAnswers:
    """`mark` is a reply's STORE_HEADER. Every method may raise OSError."""

    def __init__(self, cache: Cache, url: str) -> None:
        self.cache = cache
        self._url = url

    def keep(self, form: str, name: str, answer: bytes, mark: str) -> None:
        store, _ = _read_mark(mark)
        self.cache.write(form, name, answer, store)
        self._note_store(store)

    def keep_all(self, form: str, answers: dict[str, bytes], mark: str) -> None:
        """By name. A copy that cannot be replaced stays."""
        store, _ = _read_mark(mark)
        self.cache.write_all(form, answers, store)
        self._note_store(store)

    def drop(self, form: str, name: str, mark: str) -> bool:
        """After a 404. False when the copy stays, because another store gave it."""
        store, is_empty = _read_mark(mark)
        try:
            giver = self.cache.read(form, name)[2]
        except OSError:
            giver = store  # There is no copy that could be used.
        # A copy that names no store is taken for this one's, unless this one has lost everything.
        is_its_own = giver == store or not (giver or is_empty)
        if is_its_own:
            self.cache.drop(form, name)
        if not is_empty:
            self._note_store(store)
        return is_its_own

    def read(self, form: str, name: str) -> tuple[bytes, float]:
        """The answer, and its age in seconds."""
        answer, age, giver = self.cache.read(form, name)
        try:
            store = self.cache.read(_STORE_OF_URL, self._url)[0].decode()
        except FileNotFoundError:
            store = giver  # A gateway that has moved keeps its copies.
        if giver and giver != store:
            raise OSError(f"the copy for {name} is from another store than {self._url} last served")
        return answer, age

    def _note_store(self, store: str) -> None:
        if store:
            self.cache.write(_STORE_OF_URL, self._url, store.encode())


def _read_mark(mark: str) -> tuple[str, bool]:
    store, _, state = mark.partition(";")
    return store.strip(), state.strip() == "empty"
