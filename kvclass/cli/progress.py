"""Progress on standard error: a bar on a terminal, else a line for each step but the last."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from kvclass.cli import output


@contextlib.contextmanager
def progress(what: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes how many are done."""

    def log(done: int) -> None:
        if done < total:
            output.note(f"{what}: {done:,} of {total:,}")

    if not sys.stderr.isatty():
        yield log
        return

    # Slow to import, and only a terminal needs it.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (what, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(what, total=total)
        yield lambda done: bar.update(task, completed=done)
