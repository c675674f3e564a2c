"""How long work tells a front end what it is doing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, the steps done and the steps in all."""

Say = Callable[[str], None]
"""Takes a line for the user, such as what is being downloaded."""


def ignore(*_: object) -> None:
    """Stands in for either, when nobody is listening."""
