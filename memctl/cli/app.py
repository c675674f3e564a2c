"""Running one command, and the one place where failures become messages and exit codes."""

import errno
import json
import os
import re
import sys

from memctl.cli import commands
from memctl.errors import MemctlError, UsageError

_CURES = {
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG], "Free some space, and try again."),
    errno.EROFS: "Make it writable, and try again.",
}


def run(args: list[str] | None = None) -> None:
    """Run one command, and exit: 0 done, 1 refused or unhealthy, 2 wrong usage."""
    args = sys.argv[1:] if args is None else args
    try:
        if args in ([], ["-h"], ["--help"]):
            print(commands.overview(bold=sys.stdout.isatty() and not os.environ.get("NO_COLOR")))
            sys.exit(0 if args else 2)
        _dispatch(list(map(_as_text, args)))
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (MemctlError, OSError) as error:
        from memctl.cli.output import warn

        known = error if isinstance(error, MemctlError) else _explained(error)
        warn(str(known))
        if "--json" in args:
            print(json.dumps({"error": known.cause, "cure": known.cure}))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _dispatch(args: list[str]) -> None:
    from memctl.cli import quick

    if quick.attempt(args):
        sys.stdout.flush()
        sys.exit(0)
    from memctl.cli.tree import build

    build(args[:1] if args[0] in commands.HOMES else commands.HOMES)(args, prog_name="memctl")


def _as_text(arg: str) -> str:
    """Keep a phrase such as "--force is unsafe" from being read as an option.

    No option has a space in its name, and text loses a leading newline again.
    """
    return f"\n{arg}" if re.match(r"-[^\s=]*\s", arg) else arg


def _explained(error: OSError) -> MemctlError:
    where = f": {error.filename}" if error.filename else ""
    cure = _CURES.get(error.errno or 0, "Check the path and its permissions.")
    return MemctlError(f"{error.strerror or error}{where}.", cure)
