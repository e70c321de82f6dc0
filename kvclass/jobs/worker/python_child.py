"""Runs one queue's Python handlers. A script: a line of JSON comes in, and a line goes out."""

import importlib.util
import json
import os
import sys
import traceback
from collections.abc import Awaitable, Callable
from typing import Any


class Entry(dict[str, Any]):
    """`entry.host` is `entry["host"]`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"entry has no {name!r}; it has {', '.join(self)}") from None


_loaded: dict[str, Callable[[Entry], object]] = {}


def main(folder: str) -> None:
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    # One stream keeps prints in order, and by lines none is lost at a timeout.
    printed = open(1, "w", buffering=1, encoding="utf-8", errors="replace")  # noqa: SIM115
    sys.path.insert(0, folder)
    process = os.getpid()
    for line in requests:
        name, entry = json.loads(line)
        sys.stdout = sys.stderr = printed
        os.chdir(folder)
        reply = _answer(os.path.join(folder, name), Entry(entry))
        printed.flush()
        if os.getpid() != process:  # The handler forked, and only one may answer.
            os._exit(0)
        replies.write(reply.encode() + b"\n")
        replies.flush()


def _answer(path: str, entry: Entry) -> str:
    try:
        returned = (_loaded.get(path) or _load(path))(entry)
        if isinstance(returned, Awaitable):
            returned = _await(returned)
    except BaseException as error:
        if isinstance(error, SystemExit) and not error.code and path in _loaded:
            return _verdict(None)
        trace = error.__traceback__
        while trace and trace.tb_frame.f_code.co_filename == __file__:
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace)
        return json.dumps([False, f"{type(error).__name__}: {error}".removesuffix(": "), {}])
    return _verdict(returned)


def _load(path: str) -> Callable[[Entry], object]:
    name = os.path.basename(path).removesuffix(".py")
    spec = importlib.util.spec_from_file_location(f"handler_{name}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), module.__dict__)
    if not callable(getattr(module, "handle", None)):
        raise NameError(f"{name}.py has no function handle(entry)")
    _loaded[path] = module.handle
    return _loaded[path]


def _await(awaitable: Awaitable[object]) -> object:
    import asyncio

    return asyncio.run(asyncio.wait_for(awaitable, None))


def _verdict(returned: object) -> str:
    if returned is None or returned is True:
        return '[true,"",{}]'
    if isinstance(returned, str):
        return json.dumps([True, returned, {}])
    if isinstance(returned, dict):
        try:
            return json.dumps([True, "", returned], allow_nan=False)
        except (TypeError, ValueError, RecursionError) as error:
            return json.dumps([False, f"the outputs are not JSON: {error}", {}])
    what = "False" if returned is False else f"{type(returned).__name__}, not text or a dict"
    return json.dumps([False, f"handle() returned {what}", {}])


if __name__ == "__main__":
    main(sys.argv[1])
