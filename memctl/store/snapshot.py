"""Reading the store's files, from a commit or from a work tree. Links are never followed."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memctl.store.git import FILE_MODES, Changes, Entry, Git, check_writable

_CLOCK_GRAIN_NS = 2_000_000_000


class Snapshot(ABC):
    """A set of files, by their paths from the store's root."""

    @abstractmethod
    def paths(self, folder: str) -> list[str]:
        """The files below a folder, in order. "." is the root."""

    @abstractmethod
    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        """The content of those of the files that exist."""

    def read(self, path: str) -> bytes | None:
        """One file's content."""
        return self.read_many([path]).get(path)

    def stamps(self, paths: Iterable[str]) -> dict[str, str]:
        """For each file, a cheap mark that changes when it does; "" if it must be read to tell."""
        return dict.fromkeys(paths, "")


def _below(folder: str, paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if folder == "." or path.startswith(f"{folder}/"))


class Commit(Snapshot):
    """The files of one commit."""

    def __init__(self, git: Git, id: str) -> None:
        self.id = id
        self._git = git
        self._read: dict[str, bytes] = {}

    @cached_property
    def _tree(self) -> dict[str, Entry]:
        return self._git.tree(self.id)

    @cached_property
    def _oids(self) -> dict[str, str]:
        return {path: entry.oid for path, entry in self._tree.items() if entry.mode in FILE_MODES}

    def check_writable(self, path: str) -> None:
        """Raise unless a commit on top of this one could write the path."""
        check_writable(self._tree, path)

    def paths(self, folder: str) -> list[str]:
        return _below(folder, self._oids)

    def stamps(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self._oids[path] for path in paths}

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        wanted = [path for path in paths if path in self._oids]
        unread = [path for path in wanted if path not in self._read]
        blobs = self._git.blobs([self._oids[path] for path in unread])
        self._read.update(zip(unread, blobs, strict=True))
        return {path: self._read[path] for path in wanted}


class WorkTree(Snapshot):
    """The files in a folder as they are now, less hidden folders."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def paths(self, folder: str) -> list[str]:
        return sorted(self._walk("" if folder == "." else f"{folder}/"))

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        found = {}
        for path in paths:
            try:
                with open(self.root / path, "rb", opener=_no_links) as file:
                    found[path] = file.read()
            except PermissionError:
                raise
            except OSError:  # Gone, or a link, or a folder: not a file of the store.
                continue
        return found

    def stamps(self, paths: Iterable[str]) -> dict[str, str]:
        settled = time.time_ns() - _CLOCK_GRAIN_NS
        found = {}
        for path in paths:
            with suppress(FileNotFoundError):
                it = os.lstat(f"{self.root}/{path}")
                fresh = it.st_ctime_ns > settled  # It could change again with no new time.
                found[path] = "" if fresh else f"{it.st_ctime_ns} {it.st_mtime_ns} {it.st_size}"
        return found

    def _walk(self, prefix: str) -> Iterator[str]:
        try:
            entries = list(os.scandir(self.root / prefix))
        except (FileNotFoundError, NotADirectoryError):
            return
        for entry in entries:
            if entry.is_file(follow_symlinks=False):
                yield prefix + entry.name
            elif entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                yield from self._walk(f"{prefix}{entry.name}/")


def _no_links(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NOFOLLOW)


class Overlay(Snapshot):
    """Another snapshot with changes laid over it."""

    def __init__(self, base: Snapshot) -> None:
        self._base = base
        self._changes: dict[str, bytes | None] = {}

    def apply(self, changes: Changes) -> None:
        """Lay more changes on top."""
        self._changes.update(changes)

    def paths(self, folder: str) -> list[str]:
        paths = {*self._base.paths(folder), *_below(folder, self._changes)}
        return sorted(path for path in paths if self._changes.get(path, b"") is not None)

    def read_many(self, paths: Iterable[str]) -> dict[str, bytes]:
        paths = list(paths)
        found = self._base.read_many(path for path in paths if path not in self._changes)
        return found | {p: data for p in paths if (data := self._changes.get(p)) is not None}
