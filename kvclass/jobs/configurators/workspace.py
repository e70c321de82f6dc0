"""What Ansible and Terraform share: a folder to work in, variables, and a tool's output."""

import shutil
import stat
import tempfile
from pathlib import Path

from kvclass.jobs.configurators.handler import Handler
from kvclass.jobs.task import Finished, HandlerError, Task
from kvclass.model.values import Json


def new_folder(task: Task) -> Path:
    return Path(tempfile.mkdtemp(dir=task.scratch))


def copy_of_queue(task: Task) -> Path:
    """The tools write beside their files, and the queue's own folder is shared between jobs."""
    root = shutil.copytree(task.folder, new_folder(task) / "queue")
    for path in (root, *root.rglob("*")):
        path.chmod(path.stat().st_mode | stat.S_IWUSR)
    return root


def find(root: Path, name: str) -> Path:
    path = (root / name).resolve()
    if not path.is_relative_to(root.resolve()) or not path.exists():
        raise HandlerError(f"the queue has no {name!r}")
    return path


def is_inline(text: str) -> bool:
    """Whether a setting holds the content itself, and not the path of a file."""
    return "\n" in text or "{" in text


def paths_among(handler: Handler, *inputs: str) -> dict[str, str]:
    given = {name: handler.inputs.get(name) for name in inputs}
    return {
        name: text for name, text in given.items() if isinstance(text, str) and not is_inline(text)
    }


def variables(handler: Handler) -> dict[str, Json]:
    """`inputs.variables`, and each input that the configurator has no other use for."""
    own = handler.configurator.INPUTS
    others = {name: value for name, value in handler.inputs.items() if name not in own}
    listed = handler.inputs.get("variables", {})
    if twice := sorted(others.keys() & listed.keys()):
        raise HandlerError(f"{twice[0]} is given both in inputs and in inputs.variables")
    return {**others, **listed}


def printed(finished: Finished) -> str:
    parts = (finished.stdout.strip("\n"), finished.stderr.strip("\n"))
    return "".join(f"{part}\n" for part in parts if part)
