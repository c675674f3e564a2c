"""The command tree, and the one place where failures become messages and exit codes."""

import json
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from memctl.cli import audit, capture, demo, guard, models, night, reading, review, setup
from memctl.cli.output import warn
from memctl.errors import MemctlError, UsageError

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "Every day": [capture.remember, reading.brief, night.consolidate, reading.status],
    "Notes": [
        reading.show,
        reading.list_notes,
        reading.traps,
        capture.pin,
        capture.unpin,
        review.undo,
    ],
    "The guard": [guard.guard, guard.propose, audit.audit, audit.restore],
    "Setting up": [demo.demo, setup.init, setup.import_notes],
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
        app.command(name, rich_help_panel=panel)(command)
app.add_typer(review.app, name="review", rich_help_panel="Every day")
app.add_typer(audit.trap_app, name="trap", rich_help_panel="The guard")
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
        app(args, prog_name="memctl")
    except (MemctlError, OSError) as error:
        known = error if isinstance(error, MemctlError) else _explained(error)
        warn(str(known))
        if "--json" in args:
            print(json.dumps({"error": known.cause, "cure": known.cure}))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _explained(error: OSError) -> MemctlError:
    where = f": {error.filename}" if error.filename else ""
    return MemctlError(
        f"{error.strerror or error}{where}.", "Check the path, its permissions and the free space."
    )
