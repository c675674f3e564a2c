"""The one facade over a store. Every front end goes through it, or through one of its parts."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from memctl.facade.editing import Editing
from memctl.facade.learning import Learning
from memctl.facade.nightly import Nightly
from memctl.facade.reading import Reading
from memctl.facade.reviewing import Reviewing
from memctl.facade.sharing import Sharing
from memctl.review import sync
from memctl.search import brief
from memctl.store import setup
from memctl.store.remote import Remote


class Memory(Learning, Reading, Editing, Reviewing, Sharing, Nightly):
    """A memctl store, as one caller sees it. Failures to act on are raised as `MemctlError`.

    Args:
        path: Default: MEMCTL_STORE, or else the store that `memctl init` recorded.
        author: An agent's name. Without one, the caller is the owner.
        namespace: A name from `[namespaces]`, or projects with commas between them.
        folder: Where the caller stands, if that is not the working directory.
        progress: Hears of the steps of long work.
        say: Hears of downloads.
    """

    @classmethod
    def init(cls, path: Path | str) -> Self:
        """Make a store, or adopt a folder of notes as one."""
        setup.apply(setup.plan(Path(path)))
        memory = cls(path)
        brief.refresh(memory.store)
        return memory

    @classmethod
    def join(cls, url: str, path: Path | str) -> Self:
        """Clone a store from its remote, and keep the two in sync."""
        memory = cls(setup.clone(url, Path(path)))
        Remote(memory.store).turn_on()
        sync.sync(memory.store, send=False)
        brief.refresh(memory.store)
        return memory
