"""What commands show on standard error: progress and mistakes."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def complain(cause: object) -> None:
    print(f"crowdbaro: {cause}", file=sys.stderr)


@contextmanager
def progress_bar(label: str, total: float | None) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes how much is done. Nothing is drawn unless a person is watching."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(
        console=console, transient=True, disable=not console.is_terminal, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
