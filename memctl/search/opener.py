"""Opening the index, and bringing it up to date before it is used."""

from __future__ import annotations

import json
import sqlite3
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from memctl import thresholds
from memctl.reflex.tables import FILE, SCHEMA
from memctl.search.index import Index
from memctl.search.indexer import Indexer
from memctl.store.cache import cache_folder
from memctl.store.store import Store

if TYPE_CHECKING:
    from memctl.store.watch import Watch

_Result = TypeVar("_Result")


class Opener:
    """Opens a store's index, up to date. A damaged one is built again, in memory if need be."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: tuple[sqlite3.Connection, Index, int] | None = None
        self._watch: Watch | None = None
        self._turn = threading.RLock()

    def keep_open(self) -> None:
        """For a server: keep what has been read, and look at the files only after a change."""
        from memctl.store.watch import Watch

        self._watch = Watch(self._store.root)

    def using(
        self,
        work: Callable[[Index], _Result],
        only: Collection[str] | None = None,
        *,
        traps: bool = True,
    ) -> _Result:
        """Do some work on the index.

        Args:
            only: The only files that are looked at for changes.
            traps: Whether the work needs every trap. If not, a long search for them is put off.
        """

        def attempt(path: Path | None, notice: str = "") -> _Result:
            with self._turn, self._opened(path) as (database, index, is_new):
                must_scan = only is None and (self._may_have_changed() or is_new)
                if must_scan:
                    self._store.reload()  # Hooks take their settings from the index.
                indexer = Indexer(database, self._store)
                indexer.update(None if must_scan else only or ())
                index.unexamined = indexer.find_traps(None if traps else thresholds.EXAMINE_NOW)
                index.notices = list(filter(None, [notice]))
                return work(index)

        try:
            folder = cache_folder(self._store.root)
        except OSError as error:
            return attempt(None, _unusable(error))
        try:
            return attempt(folder / FILE)
        except (sqlite3.DatabaseError, UnicodeDecodeError, json.JSONDecodeError) as error:
            if not isinstance(error, sqlite3.OperationalError) or "fts5" in str(error):
                with suppress(OSError, sqlite3.OperationalError):
                    for path in folder.glob("index-*"):
                        path.unlink()
                    notice = "The index was damaged, and has been rebuilt from the files."
                    return attempt(folder / FILE, notice)
            return attempt(None, _unusable(error))

    def _may_have_changed(self) -> bool:
        if self._watch is None or self._store.checkout() != self._store.root:
            return True
        return self._watch.has_changed()

    @contextmanager
    def _opened(self, path: Path | None) -> Iterator[tuple[sqlite3.Connection, Index, bool]]:
        """The connection that was kept, unless its file has been replaced or it has failed."""
        kept, self._open = self._open, None
        if kept and not (path and path.exists() and path.stat().st_ino == kept[2]):
            kept[0].close()
            kept = None
        database = kept[0] if kept else _connect(path or ":memory:")
        index = kept[1] if kept else Index(database)
        try:
            yield database, index, kept is None
            self._open = (database, index, path.stat().st_ino) if self._watch and path else None
        finally:
            if self._open is None:
                database.close()


def using(
    store: Store, work: Callable[[Index], _Result], only: Collection[str] | None = None
) -> _Result:
    """Do one piece of work on the index."""
    return Opener(store).using(work, only)


def _unusable(error: Exception) -> str:
    return f"The index cannot be used ({error}), so the files were read afresh."


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(
        path, timeout=thresholds.LOCK_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        database.execute("PRAGMA synchronous = NORMAL")
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(f"BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = 1; COMMIT;")
    except sqlite3.Error:
        database.close()
        raise
    return database
