"""Hearing from the kernel that files have changed, so that a server need not look at each one.

inotify queues an event before the write returns, so no change is ever seen late. The libraries for
it deliver from a thread, which loses that. Without inotify, anything may always have changed.
"""

import ctypes
import os
import select
import struct
import sys
from pathlib import Path

_CHANGES = 0x2 | 0x4 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800  # Written, moved, made, deleted.
_FOLDER_OR_OVERFLOW = 0x40000000 | 0x4000
_EVENT = struct.Struct("iIII")


class Watch:
    """A folder, and those below it that are not hidden."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._libc = ctypes.CDLL(None)
        self._descriptor = -1

    def has_changed(self) -> bool:
        """Whether anything may have changed since the last call."""
        if self._works and not self._has_events():
            return False
        if not self._works or self._drain():
            self._start()
        return True

    def close(self) -> None:
        """Stop watching."""
        if self._works:
            os.close(self._descriptor)
            self._descriptor = -1

    __del__ = close

    @property
    def _works(self) -> bool:
        return self._descriptor >= 0

    def _has_events(self) -> bool:
        return bool(select.select([self._descriptor], [], [], 0)[0])

    def _drain(self) -> bool:
        """Read the queue empty, and say whether there may be folders that are not watched."""
        masks = 0
        while self._has_events():
            events, at = os.read(self._descriptor, 1 << 16), 0
            while at < len(events):
                _, mask, _, name_length = _EVENT.unpack_from(events, at)
                masks, at = masks | mask, at + _EVENT.size + name_length
        return bool(masks & _FOLDER_OR_OVERFLOW)

    def _start(self) -> None:
        self.close()
        if sys.platform == "linux":
            self._descriptor = self._libc.inotify_init1(os.O_CLOEXEC)
        if self._works and not self._add(self._folder):
            self.close()  # There are more folders than the kernel allows.

    def _add(self, folder: Path) -> bool:
        if self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _CHANGES) < 0:
            return False
        below = (it for it in os.scandir(folder) if it.is_dir(follow_symlinks=False))
        return all(self._add(Path(it)) for it in below if not it.name.startswith("."))
