"""Finds what would keep a handler from running, without running it."""

import ast
import codecs
import re
import symtable
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

_PROGRAM_MARKS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")  # Linux, and macOS twice.


def handler_mistakes(path: str, data: bytes, executable: bool) -> list[str]:
    """Each starts with `path`, and with a line where one is known."""
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".py":
        found = _python_mistakes(path, data)
    elif is_yaml(path):
        from kvclass.jobs.configurators import check_handler  # Jinja is slow to import.

        spelled_out = re.compile(rf"(?<=\A{re.escape(path)}:) line (\d+), column \d+")
        return [spelled_out.sub(r"\1", mistake) for mistake in check_handler(path, data)]
    else:
        found = _program_mistakes(as_unix_script(data), executable)
    return [f"{path}:{line}: {cause}" for line, cause in found]


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def as_unix_script(data: bytes) -> bytes:
    """A byte order mark or a CR breaks a `#!` line, and shells choke on any later CR."""
    script = data.removeprefix(codecs.BOM_UTF8)
    if not script.startswith(b"#!"):
        return data
    return script.replace(b"\r\n", b"\n") if script.partition(b"\n")[0].endswith(b"\r") else script


def _program_mistakes(data: bytes, executable: bool) -> Iterator[tuple[int, str]]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield 1, "this is UTF-16, which cannot be run; save it as UTF-8"
    elif not data.startswith((b"#!", *_PROGRAM_MARKS)):
        yield (
            1,
            "a leading digit or a Delegate makes this a handler, but it is not .py or .yaml "
            "and has no #! line; add one, or rename the file",
        )
    elif not executable:
        yield 1, "this handler is not executable; run chmod +x on it, or rename it"
    elif data.startswith(b"#!"):
        line = data[2:].partition(b"\n")[0]
        if b"\r" in line:
            yield 1, "its lines end with CR alone; save it with LF"
        elif not line.strip().startswith(b"/"):
            yield 1, "the #! line must give a full path, such as /bin/sh or /usr/bin/env ruby"


def _python_mistakes(path: str, data: bytes) -> Iterator[tuple[int, str]]:
    if b"\0" in data:
        yield 1, "this is binary or UTF-16; save it as UTF-8"
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(data, path)
            compile(module, path, "exec", dont_inherit=True)  # Finds a stray `return` too.
            names = symtable.symtable(data, path, "exec").get_symbols()  # type: ignore[arg-type]
    except SyntaxError as error:
        yield error.lineno or 1, f"invalid Python: {error.msg}"
        return
    except (ValueError, RecursionError, MemoryError) as error:
        yield 1, f"invalid Python: {error}"
        return
    functions = [
        node
        for node in module.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == "handle"
    ]
    if functions:
        yield from _function_mistakes(functions[-1])
    elif not any(name.get_name() == "handle" and name.is_local() for name in names):
        yield 1, "there is no `def handle(entry)` at the top level"


def _function_mistakes(
    function: ast.FunctionDef | ast.AsyncFunctionDef,
) -> Iterator[tuple[int, str]]:
    if function.decorator_list:  # Which may make anything of it.
        return
    takes = function.args
    positional = len(takes.posonlyargs) + len(takes.args)
    needs_more = positional - len(takes.defaults) > 1 or None in takes.kw_defaults
    if needs_more or not (positional or takes.vararg):
        yield function.lineno, "handle must take one argument, the entry"
