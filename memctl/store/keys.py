"""Captures by key. These read the files, never an index, so an empty answer proves absence."""

from memctl import names
from memctl.store.captures import Capture, Captures


def values(captures: Captures, project: str | None, prefix: str = "") -> list[Capture]:
    """The current capture for each key that starts so, in each project that reaches `project`."""
    current = {
        (capture.key, capture.project or ""): capture  # Oldest first, so the newest wins.
        for capture in captures.holding(b"\nkey:")
        if capture.key
        and capture.key.startswith(prefix)
        and capture.is_live
        and names.in_scope(capture.project, project)
    }
    return [current[place] for place in sorted(current)]


def value(captures: Captures, project: str | None, key: str) -> list[Capture]:
    """What a key holds: in the project itself, else globally, else in each other project."""
    found = [capture for capture in values(captures, project, key) if capture.key == key]
    own = [capture for capture in found if capture.project and project]
    return own or [capture for capture in found if not capture.project] or found


def exactly(captures: Captures, project: str | None, key: str) -> Capture | None:
    """The value that a new one for this key and project would replace."""
    project = None if project == names.GLOBAL else project
    return next(
        (it for it in values(captures, project, key) if (it.key, it.project) == (key, project)),
        None,
    )
