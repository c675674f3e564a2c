"""The repository around a folder, and the project that it is. Hooks use this, so it runs no git."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from memctl import names

REGISTRY = ".memctl-projects"
"""The store's folder with one file for each remote, so that clones never conflict over it."""
LOCAL = "projects"
"""The journal's entry that gives the project of each repository on this machine."""

_REMOTE = re.compile(r'^\s*\[remote "([^"\n]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\n]+)', re.M)
_ADDRESS = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?(?P<host>[^/:]+)(?::\d+(?=/))?[:/]+(?P<path>.+)")


class Repo:
    """A work tree of a git repository."""

    def __init__(self, top: Path, own: Path) -> None:
        self.top = top
        self._own = own
        self.common = (own / _read(own / "commondir")).resolve()
        """The git folder that all of its work trees share."""

    @property
    def folder(self) -> Path:
        """Its main work tree."""
        return self.common.parent if self.common.name in (".git", ".bare") else self.common

    @property
    def branch(self) -> str:
        """The branch that is checked out, or ""."""
        return _read(self._own / "HEAD").partition("ref: refs/heads/")[2]

    @property
    def remote(self) -> str:
        """Where it was cloned from, the same however that is spelt; or ""."""
        remotes = dict(_REMOTE.findall(_read(self.common / "config")))
        url = remotes.get("origin") or next(iter(remotes.values()), "")
        return url and address(url.strip(), self.folder)


def find(folder: Path) -> Repo | None:
    """The repository that a folder is in."""
    folder = folder.resolve()
    for top in (folder, *folder.parents):
        own = top / ".git"
        if pointer := _read(own).removeprefix("gitdir: "):
            own = top / pointer
        if os.path.exists(own / "HEAD"):  # noqa: PTH110  It is false for a folder that is closed.
            return Repo(top, own)
    return None


def address(url: str, base: Path) -> str:
    """A remote as `host/path`, with no scheme, port, user or password; or as an absolute path."""
    url = url.removeprefix("file://").rstrip("/").removesuffix(".git").rstrip("/")
    match = _ADDRESS.fullmatch(url) if ":" in url.partition("/")[0] else None
    return f"{match['host']}/{match['path']}".lower() if match else os.path.normpath(base / url)


class Registry:
    """Which project each repository is: by its remote on any machine, else by its path on this."""

    def __init__(self, root: Path, common: Path, notes: str, inbox: str) -> None:
        self._notes, self._inbox = root / notes, root / inbox
        self.remotes = sorted(
            (path.name.rpartition("@")[0], _read(path)) for path in (root / REGISTRY).glob("*@*")
        )
        """Pairs of a project and a remote."""
        try:
            self.folders: dict[str, str] = json.loads(_read(common / f"memctl/{LOCAL}.json"))
        except ValueError:
            self.folders = {}

    def project(self, repo: Repo) -> str:
        """The name that a repository has, or the one that it would be given."""
        remote = repo.remote
        known = next((name for name, its in self.remotes if its == remote), None)
        if known := known or self.folders.get(str(repo.folder)) or self.folders.get(remote):
            return known
        here = (name for folder, name in self.folders.items() if Path(folder).exists())
        taken = set(map(names.fold, [*here, *(name for name, _ in self.remotes)]))
        return next(name for name in self._offers(repo) if names.fold(name) not in taken)

    def _offers(self, repo: Repo) -> Iterator[str]:
        by_folder, source = names.project_name(repo.folder), Path(repo.remote or repo.folder)
        name = names.project_name(source)
        yield by_folder if name != by_folder and self._is_used(by_folder) else name
        qualified = f"{names.slug(source.parent.name, 'other')}-{name}"
        yield qualified
        yield from (f"{qualified}-{number}" for number in range(2, 1 << 30))

    def _is_used(self, project: str) -> bool:
        """Whether the store already has notes or captures under a folder's name."""
        field = re.compile(rf'^project: "?{re.escape(project)}"?$', re.M)
        waiting = (field.search(_read(path)) for path in self._inbox.glob("*.md"))
        return (self._notes / project).is_dir() or any(waiting)


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""
