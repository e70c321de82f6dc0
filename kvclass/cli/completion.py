"""`kvclass completion`, and the names of nodes and classes that a shell is offered."""

import contextlib
import functools
import os
import re
import signal
import sys

import click
from click.shell_completion import (
    CompletionItem,
    ShellComplete,
    add_completion_class,
    get_completion_class,
    split_arg_string,
)

from kvclass.cli.options import connect
from kvclass.errors import KvclassError

_VARIABLE = "_KVCLASS_COMPLETE"
_WAIT_SECONDS = 2
_BY_METAVAR = {"NODE": "node", "HOST": "host", "GROUP": "group", "CLASS": "class"}
_BY_NAME = {"node": "node", "host": "host"}
_OWN_ARGUMENTS = {"node": ("name", "names", "old", "a", "b"), "class": ("name",)}


@add_completion_class
class Bash(ShellComplete):
    """Click's own breaks `app::web` at the colons, and puts names on the line unquoted."""

    name = "bash"
    source_template = """\
%(complete_func)s() {
    mapfile -t COMPREPLY < <(
        KVCLASS_LINE=${COMP_LINE:0:COMP_POINT} KVCLASS_WORD=$2 \\
            %(complete_var)s=bash_complete "${1/#\\~/$HOME}" 2>/dev/null </dev/null
    )
}
complete -o default -F %(complete_func)s %(prog_name)s
"""

    def get_completion_args(self) -> tuple[list[str], str]:
        # The NUL keeps a word that is still empty.
        *words, last = split_arg_string(os.environ["KVCLASS_LINE"] + "\0")
        return words[1:], last[:-1]

    def format_completion(self, item: CompletionItem) -> str:
        """Bash replaces only what follows the last colon, equals sign or opening quote."""
        line, word = os.environ["KVCLASS_LINE"], os.environ["KVCLASS_WORD"]
        _, typed = self.get_completion_args()
        rest = item.value[len(re.sub(r"^-[^=]*=", "", typed)) :]
        quoted = re.sub(r"[^\w.:/+,-]", r"\\\g<0>", rest)
        quote = line.removesuffix(word)[-1:]
        if quote in ("'", '"') and quoted != rest:
            return f"{word}{quote}{quoted}{quote}{quote}"
        return word + quoted

    def complete(self) -> str:
        items = self.get_completions(*self.get_completion_args())
        # With no answer at all, not even an empty line, bash offers files.
        if not (plain := [item for item in items if item.type == "plain"]):
            sys.exit()
        return "\n".join(map(self.format_completion, plain))


def offer_names(command: click.Command, family: str) -> None:
    """Lets every parameter that takes a node or a class, here and below, complete to one."""
    for parameter in command.params:
        name, kind = str(parameter.name), None
        if isinstance(parameter, click.Argument) and name in _OWN_ARGUMENTS.get(family, ()):
            kind = family
        elif family != "serve":
            kind = _BY_METAVAR.get((parameter.metavar or "").strip("[].")) or _BY_NAME.get(name)
        if kind:
            parameter.shell_complete = functools.partial(_names, kind)  # type: ignore[method-assign]
    for below in getattr(command, "commands", {}).values():
        offer_names(below, family)


def _names(kind: str, ctx: click.Context, typed: str) -> list[CompletionItem]:
    """None from a gateway that refuses or is slow: someone is waiting at a prompt."""
    signal.signal(signal.SIGALRM, lambda *_: sys.exit())
    signal.alarm(_WAIT_SECONDS)
    names: list[str] = []
    with contextlib.suppress(KvclassError, click.UsageError, OSError), ctx:
        if kind == "class":
            names = [row["class_id"] for row in connect().classes(kind="all")]
        else:
            names = connect().nodes(kind="all" if kind == "node" else kind)
    signal.alarm(0)
    return [CompletionItem(name) for name in names if name.startswith(typed) and name.isprintable()]


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script with which a shell completes commands, nodes and classes."""
    script = get_completion_class(shell)
    assert script
    root = click.get_current_context().find_root().command
    click.echo(script(root, {}, "kvclass", _VARIABLE).source())
