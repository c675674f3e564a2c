"""Which project a folder belongs to."""

import os
from pathlib import Path

from memctl.store import names
from memctl.store.git import Git
from memctl.store.store import Store


def current_project(store: Store, folder: Path) -> str | None:
    """MEMCTL_PROJECT, else the name of the repository that `folder` is in, or is a worktree of."""
    if chosen := os.environ.get("MEMCTL_PROJECT"):
        return names.check_project(chosen)
    common = Git(folder).common_folder()
    return None if common is None or common == store.common else names.project_name(common)


def current_branch(store: Store, folder: Path) -> str:
    """The branch that is checked out around `folder`, unless that is the store's."""
    git = Git(folder)
    ours = git.common_folder() in (None, store.common)
    return "" if ours else git.ask("symbolic-ref", "-q", "--short", "HEAD") or ""
