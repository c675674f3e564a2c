"""Who is calling, and which projects they can see. Both are fixed when a client starts.

This keeps honest agents in their lane. It is no defence against a process that reads the files.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from memctl import names
from memctl.errors import MemctlError
from memctl.store import rulings
from memctl.store.captures import OWNER, Capture
from memctl.store.config import Config, Folders
from memctl.store.notes import project_of
from memctl.store.snapshot import Snapshot


@dataclass(frozen=True)
class Caller:
    """The owner, or an agent by its name."""

    author: str = OWNER
    projects: tuple[str, ...] | None = None
    """The namespace. None sees everything."""

    @classmethod
    def of(cls, config: Config, author: str | None, namespace: str | None) -> Self:
        """MEMCTL_AUTHOR and MEMCTL_NAMESPACE, where they are set, cannot be overridden."""
        author = os.environ.get("MEMCTL_AUTHOR") or author or OWNER
        namespace = os.environ.get("MEMCTL_NAMESPACE") or namespace
        names.check(author, "author", "claude")
        if namespace is None:
            return cls(author)
        listed = config.namespaces.get(namespace, namespace.split(","))
        return cls(author, tuple(names.check_project(project.strip()) for project in listed))

    @property
    def is_owner(self) -> bool:
        """Whether the caller may change the record."""
        return self.author == OWNER

    def sees(self, project: str | None) -> bool:
        """Whether a project is in the namespace. What is global is so only if it is listed."""
        name = names.fold(project or names.GLOBAL)
        return self.projects is None or name in map(names.fold, self.projects)

    def check_sees(self, project: str | None) -> None:
        """Refuse a project outside the namespace."""
        if not self.sees(project):
            raise MemctlError(
                f"The project {project or names.GLOBAL} is outside this client's namespace.",
                f"Use one of: {', '.join(self.projects or ())}.",
            )

    def check_unconfined(self, action: str) -> None:
        """Refuse, within a namespace, what reads the whole store."""
        if self.projects is not None:
            raise MemctlError(f"A client with a namespace cannot {action}.", "Start one without.")

    def check_owner(self, action: str) -> None:
        """Refuse to an agent what changes the record."""
        self.check_unconfined(action)
        if not self.is_owner:
            raise MemctlError(
                f"Only the owner may {action}, and this client is {self.author}.",
                "An agent can `propose`, `correct`, `forget` or `flag`, for the owner to review.",
            )

    def view(self, files: Snapshot, folders: Folders) -> Snapshot:
        """The files that the caller can see."""
        return files if self.projects is None else _Confined(files, folders, self)


class _Confined(Snapshot):
    """A snapshot without the notes, pinned text and captures of other projects."""

    def __init__(self, files: Snapshot, folders: Folders, caller: Caller) -> None:
        self._files = files
        self._folders = folders
        self._caller = caller

    def paths(self, folder: str) -> list[str]:
        paths = self._files.paths(folder)
        readable = self.read_many(filter(self._folders.holds_captures, paths))
        return [path for path in paths if path in readable or self._named_visible(path)]

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        return {
            path: data
            for path, data in self._files.read_many(paths).items()
            if self._named_visible(path) or self._capture_visible(path, data)
        }

    def _named_visible(self, path: str) -> bool:
        """Whether the path alone says that the file is in the namespace."""
        folders = self._folders
        if folders.is_own(path):
            return path in map(folders.pinned, self._caller.projects or ())
        note = path.removeprefix(f"{folders.notes}/")
        return path == rulings.FILE or self._caller.sees(project_of(note))

    def _capture_visible(self, path: str, data: bytes) -> bool:
        capture = Capture.parse(path, data) if self._folders.holds_captures(path) else None
        return capture is not None and self._caller.sees(capture.project)
