"""`guard` and `propose`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from memctl import thresholds
from memctl.cli import output, shapes
from memctl.cli.options import AsJson, StorePath, memory_if_any, read_text
from memctl.guard import Verdict, Violation, check_rewrite
from memctl.memory import Memory
from memctl.text.phrases import counted


def guard(
    old: Annotated[Path, typer.Argument(help="The note as it is.")],
    new: Annotated[Path, typer.Argument(help="The rewrite, or - for standard input.")],
    floor: Annotated[
        float | None,
        typer.Option(
            min=0, max=1, help=f"The share to keep. Default: the store's, or {thresholds.FLOOR}."
        ),
    ] = None,
    source: Annotated[
        list[str] | None,
        typer.Option(help="A capture that the rewrite must add. Any other new text is refused."),
    ] = None,
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Check whether a rewrite loses anything. Needs no store and no model."""
    if floor is None:
        memory = memory_if_any(store)
        floor = memory.store.config.guard.floor if memory else thresholds.FLOOR
    verdict = check_rewrite(read_text(old), read_text(new), floor=floor, sources=source or None)
    if as_json:
        output.emit(shapes.verdict(verdict))
    else:
        print_verdict(verdict)
    raise typer.Exit(0 if verdict.ok else 1)


def propose(
    note: Annotated[str, typer.Argument(help="The note's id. It may be a new one.")],
    file: Annotated[Path, typer.Option("--file", help="Its new text, or - for standard input.")],
    store: StorePath = None,
    as_json: AsJson = False,
) -> None:
    """Put a rewrite of a note up for review, if the guard passes it."""
    result = Memory(store).propose(note, read_text(file))
    if as_json:
        output.emit({**shapes.verdict(result.verdict), "note": result.note, "id": result.proposal})
    else:
        print_verdict(result.verdict)
        if result.proposal:
            output.say("Proposed as ", (result.proposal, "cyan"), ". Next: memctl review")
        elif result.verdict.ok:
            output.say(f"That would not change {result.note}, so there is nothing to propose.")
    raise typer.Exit(0 if result.verdict.ok else 1)


def print_verdict(verdict: Verdict) -> None:
    """Print a verdict, quoting each line at fault."""
    kept = f"{int(verdict.retained * 100)}% of the text"
    if verdict.ok:
        output.say(
            ("Passed", "bold green"), f": keeps {kept} and {counted(verdict.traps_kept, 'trap')}."
        )
    else:
        output.say(("Refused", "bold red"), f" ({kept} is kept):")
        print_violations(verdict.violations)


def print_violations(violations: Iterable[Violation], indent: str = "  ") -> None:
    """Print each violation after its rule."""
    for violation in violations:
        output.say(indent, (f"{violation.rule:<9}", "red"), " ", violation.text)
