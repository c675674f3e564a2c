"""The command tree, and the one place where failures become messages and exit codes."""

import json
import re
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from memctl.cli import (
    agents,
    amend,
    audit,
    capture,
    demo,
    filing,
    guard,
    health,
    models,
    night,
    reading,
    recall,
    review,
    schedule,
    setup,
    telegram,
)
from memctl.cli.output import warn
from memctl.errors import MemctlError, UsageError

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Every day": [capture.remember, recall.recall, reading.brief, night.consolidate],
    "Reading": [
        *(health.status, reading.show, reading.list_notes, reading.traps),
        *(recall.get, recall.keys, amend.history, amend.why),
    ],
    "Changing": [
        *(amend.correct, amend.forget, audit.restore, amend.flag, amend.purge),
        *(capture.pin, capture.unpin, guard.propose, review.undo),
    ],
    "Agents": [agents.setup, agents.check, agents.log_progress, agents.mcp, agents.hook],
    "Unattended": [health.sync, schedule.daemon, health.log, health.doctor],
    "In any repository": [audit.audit, guard.guard],
    "Setting up": [
        demo.demo,
        setup.init,
        setup.import_notes,
        recall.index,
        recall.eval_notes,
        filing.calibrate,
    ],
}

app = typer.Typer(
    help="Git-backed markdown memory for coding agents that cannot lose what cost you.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for panel, commands in _GROUPS.items():
    for command in commands:
        name = command.__name__.removesuffix("_notes").replace("_", "-")
        # A query may well be a flag, such as --no-verify.
        settings = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
        settings = settings if command is recall.recall else {}
        app.command(name, rich_help_panel=panel, context_settings=settings)(command)
app.add_typer(review.app, name="review", rich_help_panel="Every day")
app.add_typer(audit.trap_app, name="trap", rich_help_panel="In any repository")
app.add_typer(schedule.app, name="schedule", rich_help_panel="Unattended")
app.add_typer(telegram.app, name="telegram", rich_help_panel="Unattended")
app.add_typer(models.app, name="model", rich_help_panel="Setting up")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"memctl {version('memctl')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def run(args: list[str] | None = None) -> None:
    """Run one command, and exit: 0 done, 1 refused or unhealthy, 2 wrong usage."""
    args = sys.argv[1:] if args is None else args
    try:
        app(list(map(_as_text, args)), prog_name="memctl")
    except (MemctlError, OSError) as error:
        known = error if isinstance(error, MemctlError) else _explained(error)
        warn(str(known))
        if "--json" in args:
            print(json.dumps({"error": known.cause, "cure": known.cure}))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _as_text(arg: str) -> str:
    """Keep a phrase such as "--force is unsafe" from being read as an option.

    No option has a space in its name, and text loses a leading newline again.
    """
    return f"\n{arg}" if re.match(r"-[^\s=]*\s", arg) else arg


def _explained(error: OSError) -> MemctlError:
    where = f": {error.filename}" if error.filename else ""
    return MemctlError(
        f"{error.strerror or error}{where}.", "Check the path, its permissions and the free space."
    )
