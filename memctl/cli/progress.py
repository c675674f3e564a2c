"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memctl.cli import output


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that takes a stage, the steps done and the steps in all.

    The bar appears with the first step, so it does not fight a download's bar. A log gets one
    line for each stage instead.
    """
    if not sys.stderr.isatty():
        yield _logger()
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn

    console = Console(stderr=True)
    parts = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    bar = Progress(*parts, console=console, transient=True, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def update(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bar.add_task(stage, total=total)
            bar.start()
        bar.update(tasks[stage], completed=done)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()


def _logger() -> Callable[[str, int, int], None]:
    stages: set[str] = set()

    def log(stage: str, _: int, total: int) -> None:
        if stage not in stages and total > 1:
            output.hint(f"{stage} ({total:,})")
        stages.add(stage)

    return log
