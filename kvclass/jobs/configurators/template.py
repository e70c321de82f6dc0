"""Renders inline text, or a file of the queue, to a file or to a result."""

import difflib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kvclass.client.private_file import replacing
from kvclass.jobs.configurators import templates
from kvclass.jobs.configurators.handler import Handler, Input
from kvclass.jobs.task import HandlerError, Result, Task
from kvclass.model.values import Json

INPUTS = {
    "text": Input(str, rendered=False),
    "file": Input(str, rendered=False),
    "path": Input(str, rendered=False),
    "mode": Input((str, int), rendered=False),
    "remove": Input(bool),
}

_NEW_FILE_MODE = 0o644
_NEW_SECRET_FILE_MODE = 0o600


def check(handler: Handler) -> list[str]:
    return list(_mistakes(handler.inputs))


def files(handler: Handler) -> dict[str, str]:
    return {"file": handler.inputs["file"]} if "file" in handler.inputs else {}


def run(task: Task, handler: Handler) -> Result:
    inputs, names = handler.inputs, templates.context(task)
    text = None
    if not inputs.get("remove"):
        file = inputs.get("file")
        template = inputs["text"] if file is None else templates.read_file(task.folder, file)
        text = templates.render_document(template, names, file or "inputs.text", task.folder)
    if "path" not in inputs:
        return Result(True, "rendered", text or "", {"text": text})
    path = _target(inputs["path"], names)
    mode = int(str(inputs["mode"]), 8) if "mode" in inputs else None
    try:
        if mode is None and task.job.get("secrets") and not path.exists():
            mode = _NEW_SECRET_FILE_MODE
        return _update(path, text, mode, task.job["dry_run"])
    except OSError as error:
        raise HandlerError(f"cannot write {path}: {error.strerror}") from None


def _mistakes(inputs: dict[str, Json]) -> Iterator[str]:
    if ("text" in inputs) == ("file" in inputs):
        yield "Template needs either inputs.text or inputs.file"
    if templates.is_template(inputs.get("file")):
        yield "inputs.file is a file's name, and cannot hold a template; use {% include %}"
    for name in ("text", "path"):
        yield from templates.mistakes(inputs.get(name), f"inputs.{name}")
    if not re.fullmatch(r"(0o|0)?[0-7]{3,4}", str(inputs.get("mode", 644))):
        yield "inputs.mode must be octal digits, such as 0640"
    if "path" not in inputs:
        yield from (
            f"inputs.{name} needs inputs.path" for name in ("mode", "remove") if name in inputs
        )
    elif not inputs["path"].startswith(("/", "~/")):
        yield "inputs.path must start with a directory that is written out, from / or ~/"
    elif templates.is_template(inputs["path"]) and not _stated_directory(inputs["path"]).name:
        yield "inputs.path must name a directory before its first template"


def _stated_directory(template: str) -> Path:
    return Path(re.split(r"\{[{%#]", template)[0].rpartition("/")[0] + "/").expanduser()


def _target(template: str, names: templates.Context) -> Path:
    """With links followed, so that one in the directory does not lead out of it."""
    rendered = templates.render_text(template, names, "inputs.path")
    parts = rendered.split("/")[1:]
    odd_parts = sum(part in ("", ".", "..") for part in parts)
    written = sum(part in ("", ".", "..") for part in template.split("/")[1:])
    if "\0" in rendered or odd_parts > written or parts[-1] in ("", ".", ".."):
        raise HandlerError(f"inputs.path: {rendered!r} has a part that is empty, '.', '..' or NUL")
    path = Path(os.path.realpath(os.path.expanduser(rendered)))
    directory = _stated_directory(template)
    if templates.is_template(template) and Path(os.path.realpath(directory)) not in path.parents:
        raise HandlerError(f"inputs.path: {rendered!r} is outside {directory}")
    return path


def _update(path: Path, text: str | None, mode: int | None, dry_run: bool) -> Result:
    """No text removes the file."""
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise HandlerError(f"{path} is not a regular file")
    old_data, old_mode = (path.read_bytes(), stat.S_IMODE(old.st_mode)) if old else (None, None)
    data = None if text is None else text.encode()
    if mode is None:
        mode = _NEW_FILE_MODE if old_mode is None else old_mode
    new_mode = data is not None and old_mode not in (None, mode)
    result = {"text": text, "path": str(path), "changed": data != old_data or new_mode}
    if not result["changed"]:
        return Result(True, f"{path} is {'up to date' if old else 'absent'}", "", result)
    if dry_run:
        output = f"mode {old_mode:04o} -> {mode:04o}\n" if new_mode else ""
        output += _diff(path, (old_data or b"").decode(errors="replace"), text or "")
        return Result(True, f"would {'remove' if data is None else 'write'} {path}", output, result)
    if data is None:
        path.unlink(missing_ok=True)
        return Result(True, f"removed {path}", "", result)
    _replace(path, data, mode, old)
    return Result(True, f"wrote {path}", "", result)


def _diff(path: Path, old: str, new: str) -> str:
    lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), str(path), str(path))
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def _replace(path: Path, data: bytes, mode: int, old: os.stat_result | None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(data)
        file.flush()  # A write after the chmod would clear a setuid bit.
        if old:
            with suppress(PermissionError):
                os.fchown(file.fileno(), old.st_uid, old.st_gid)
        os.fchmod(file.fileno(), mode)
