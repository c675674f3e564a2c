"""Handing text to the owner's editor."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memctl.cli import output
from memctl.cli.options import read_text
from memctl.errors import MemctlError
from memctl.text import secrets


def edit(text: str) -> str:
    """What VISUAL or EDITOR makes of the text, in a private temporary folder."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="memctl-") as folder:
        path = Path(folder, "memctl.md")
        path.write_bytes(text.encode())
        try:
            subprocess.run([*shlex.split(editor), str(path)], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise MemctlError(
                f"The editor `{editor}` could not be run, or ended with an error.",
                "Set VISUAL or EDITOR to an editor that waits until you close it.",
            ) from error
        return read_text(path)


@contextmanager
def keeping(text: str) -> Iterator[None]:
    """Around the use of typed text: if that fails, save the text and say where."""
    try:
        yield
    except (MemctlError, OSError):
        if text.strip():
            with tempfile.NamedTemporaryFile(prefix="memctl-", suffix=".md", delete=False) as file:
                file.write(secrets.mask(text).encode())
            output.hint(f"What you typed is in {file.name}.")
        raise
