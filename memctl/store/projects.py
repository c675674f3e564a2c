"""Which project a folder belongs to, and recording that for later and for other machines."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from memctl import names, repos
from memctl.errors import GitError
from memctl.store.store import Store


def current_project(store: Store, folder: Path) -> str | None:
    """MEMCTL_PROJECT, else the project of the repository that `folder` is in."""
    if chosen := os.environ.get("MEMCTL_PROJECT"):
        return names.check_project(chosen)
    repo = _repo(store, folder)
    return registry(store).project(repo) if repo else None


def of_session(store: Store, folder: Path) -> str | None:
    """A folder that is no repository, or is gone, is still no reason to reach every project."""
    if not folder.name or folder == Path.home():
        return None
    known = (name for it, name in registry(store).folders.items() if folder.is_relative_to(it))
    return current_project(store, folder) or next(known, names.project_name(folder))


def current_branch(store: Store, folder: Path) -> str:
    """The branch that is checked out around `folder`, unless that is the store's."""
    repo = _repo(store, folder)
    return repo.branch if repo else ""


def claim(store: Store, folder: Path, project: str | None) -> None:
    """After a write to the project of the repository around `folder`, reserve the name for it."""
    repo, known = _repo(store, folder), registry(store)
    if repo is None or project is None or known.project(repo) != project:
        return
    if known.folders.get(repo.folder) != project:
        with store.lock():
            folders = store.journal.get(repos.LOCAL, {})
            store.journal.put(repos.LOCAL, folders | {repo.folder: project})
    if repo.remote and (project, repo.remote) not in known.remotes:
        remote = os.fsencode(repo.remote)
        path = f"{repos.REGISTRY}/{project}@{hashlib.sha256(remote).hexdigest()[:8]}"
        with suppress(GitError):  # The next write tries again.
            if store.tip().read(path) is None:
                store.commit({path: remote + b"\n"}, f"Record the remote of {project}")


def folder_of(store: Store, project: str | None) -> Path | None:
    """Where a project's code is on this machine, if anything has been captured there."""
    known = (Path(it) for it, name in registry(store).folders.items() if name == project)
    return next(filter(Path.is_dir, known), None)


def _repo(store: Store, folder: Path) -> repos.Repo | None:
    repo = repos.find(folder)
    return None if repo is None or repo.common == str(store.common) else repo


def registry(store: Store) -> repos.Registry:
    """The projects that a store knows."""
    return repos.Registry(
        str(store.root), str(store.common), store.folders.notes, store.folders.inbox
    )
