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
    if common is None or common == store.common:
        return None
    name = (common.parent if common.name in (".git", ".bare") else common).name
    name = name.removesuffix(".git")
    return names.slug(name, "project") if names.flaw(name) else name
