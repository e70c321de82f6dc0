"""Trees: drawn on a terminal, indented in a pipe."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kvclass.cli import output

if TYPE_CHECKING:
    from rich.tree import Tree


class Branch(NamedTuple):
    text: str
    style: str = ""
    remark: str = ""  # Follows the text, more quietly.
    children: Sequence["Branch"] = ()


def show_tree(root: Branch) -> None:
    if output.on_terminal():
        from rich.console import Console  # Slow to import, and a pipe has no need of it.

        Console().print(_drawn(root))
    else:
        for line in _lines(root, ""):
            output.say(line)


def _lines(branch: Branch, indent: str) -> Iterator[str]:
    yield f"{indent}{branch.text}  {branch.remark}".rstrip()
    for child in branch.children:
        yield from _lines(child, indent + "  ")


def _drawn(branch: Branch) -> "Tree":
    from rich.text import Text
    from rich.tree import Tree

    label = Text.assemble((output.printable(branch.text), branch.style), overflow="fold")
    if branch.remark:
        label.append("  " + output.printable(branch.remark), "dim")
    tree = Tree(label, guide_style="dim")
    tree.children = [_drawn(child) for child in branch.children]
    return tree
