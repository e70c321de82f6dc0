"""Runs the examples of a page of the manual, as a reader would on a terminal.

| A block marked | Is |
|---|---|
| `console` | Run. Each `$ ` line is a command, and must print the lines under it. |
| `sh` | Run, and must succeed. |
| `LANGUAGE file=NAME` | Written to that file. |
| `sh tested=PATH` | Left to that test, which has what the block needs, such as Puppet Server. |
| `sh untested` | Not run anywhere, as the page must say: it needs a running systemd or Docker. |

A command that is meant to fail ends with the comment `# exits with N`. In what a page shows, `...`
stands for any text, a time for any time, and a change's id for the one that the gateway made.
"""

import contextlib
import os
import pty
import re
import subprocess
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.support import BIN, ROOT

_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?"
_CHANGE_ID = r"\bchg-[0-9a-f]+\b"
_STYLE_OR_PROGRESS_BAR = r"(?s)\x1b\[[0-9;]*m|\x1b\[\?25l.*?\x1b\[1A\x1b\[2K"


class Step(NamedTuple):
    command: str
    shown: str | None = None


def blocks(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def steps(page):
    for block in blocks(page):
        language, _, mark = block.info.partition(" ")
        if mark.startswith("tested="):
            assert (ROOT / mark.removeprefix("tested=")).is_file(), mark
        elif mark.startswith("file="):
            yield Step(f"cat > {mark.removeprefix('file=')} <<'END'\n{block.content}END")
        elif block.info == "sh":
            yield Step(block.content)
        elif block.info == "console":
            for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                yield Step(command, shown)
        else:
            assert mark == "untested" or language not in ("sh", "console"), block.info


class Terminal:
    """Keeps exported variables from one command to the next, as one shell would."""

    def __init__(self, gateway, folder, **variables):
        self._port, self._folder, self._change_ids = gateway.port, folder, {}
        self._variables = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "COLUMNS": "160",
            "KVCLASS_URL": gateway.url,
            **variables,
        }
        (folder / ".exported").touch()

    def follow(self, step):
        command = re.sub(r"\b(localhost|127\.0\.0\.1):8150", rf"\1:{self._port}", step.command)
        command = re.sub(_CHANGE_ID, lambda shown: self._change_ids[shown[0]], command)
        status, printed = self._run(command)
        told = f"$ {step.command}\n{printed}"
        meant = re.search(r"# exits with (\d+)$", command)
        assert status == (int(meant[1]) if meant else 0), told
        if step.shown is not None:
            found = re.fullmatch(_pattern(step.shown), _squeezed(printed), re.DOTALL)
            assert found, f"{told}\nThe page shows:\n{step.shown}"
            for shown, made in zip(re.findall(_CHANGE_ID, step.shown), found.groups(), strict=True):
                assert self._change_ids.setdefault(shown, made) == made, told

    def _run(self, command):
        script = f". ~/.exported\n{command}\nexport -p > ~/.exported"
        screen, terminal = pty.openpty()
        with subprocess.Popen(
            ["timeout", "60", "bash", "-e", "-o", "pipefail", "-c", script],
            cwd=self._folder,
            env=self._variables,
            stdin=subprocess.DEVNULL,  # So that no command asks a question.
            stdout=terminal,
            stderr=terminal,
        ) as shell:
            os.close(terminal)
            printed = b""
            with contextlib.suppress(OSError):  # How Linux ends a terminal's output.
                while piece := os.read(screen, 65536):
                    printed += piece
            os.close(screen)
        text = re.sub(_STYLE_OR_PROGRESS_BAR, "", printed.decode())
        return shell.returncode, text.replace("\r\n", "\n")


def _squeezed(text):
    """Without what only lines a table up."""
    lines = (re.sub(r"(?<=\S) +", " ", line).rstrip() for line in text.strip("\n").splitlines())
    return re.sub("─+", "─", "\n".join(lines))


def _pattern(shown):
    pieces = re.split(rf"(\.\.\.|{_TIME}|{_CHANGE_ID})", _squeezed(shown))
    for index, piece in enumerate(pieces):
        if index % 2 == 0:
            pieces[index] = re.escape(piece)
        elif piece == "...":
            pieces[index] = ".*?"
        else:
            pieces[index] = _TIME if re.fullmatch(_TIME, piece) else f"({_CHANGE_ID})"
    return "".join(pieces)
