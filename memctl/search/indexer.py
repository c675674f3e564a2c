"""Bringing the index up to date with the files."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from memctl import names
from memctl.reflex.tables import PARTS, SHIFT, WHOLE
from memctl.store import rulings
from memctl.store.captures import Capture, Captures
from memctl.store.notes import Notebook
from memctl.store.rulings import Rulings
from memctl.store.snapshot import Snapshot
from memctl.store.store import Store
from memctl.text import classifier

_BATCH = 500
_COLUMNS = {
    "page_words": "(rowid, head, body)",
    "passage_words": "(rowid, body)",
    "trap_words": "(rowid, body)",
}


class Indexer:
    """One update. It commits in batches, so it can be interrupted, and others can read on."""

    def __init__(self, database: sqlite3.Connection, store: Store) -> None:
        self._database = database
        self._store = store
        self._folders = store.folders
        self._files: Snapshot = store.view()
        self._settings = dict(database.execute("SELECT name, value FROM settings"))

    def update(self, only: Collection[str] | None = None) -> None:
        """Take in what has changed. With `only`, look at just those files, if the rest is there."""
        if only is not None and self._settings.get("complete"):
            self._take_all(list(only), {})
            return
        self._apply_rulings()
        folders, files = self._folders, self._files
        notes = (
            it
            for it in files.paths(folders.notes)
            if names.is_markdown(it) and not folders.is_own(it)
        )
        hot = (
            it for it in files.paths(folders.hot) if names.is_markdown(it) and it != folders.brief
        )
        stamps = files.stamps(
            [*notes, *hot, *files.paths(folders.inbox), *files.paths(folders.archive)]
        )
        known = {
            os.fsdecode(path): stamp
            for path, stamp in self._database.execute("SELECT path, stamp FROM files")
        }
        stale = [path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp]
        self._take_all(sorted(known.keys() - stamps.keys()) + stale, stamps)
        config = self._store.config
        self._set(
            complete="yes",
            notes=folders.notes,
            inbox=folders.inbox,
            machine=config.night.machine,
            namespaces=json.dumps(config.namespaces),
        )

    @cached_property
    def _rulings(self) -> Rulings:
        return Rulings.parse(self._files.read(rulings.FILE))

    @cached_property
    def _notebook(self) -> Notebook:
        return Notebook(self._files, self._folders)

    def _apply_rulings(self) -> None:
        """Have the files read again whose traps a new ruling, or classifier, could change."""
        now = {**self._rulings.verbs, "": classifier.version()}
        before = json.loads(self._settings.get("rulings", "{}"))
        forget = """UPDATE files SET stamp = '', digest = NULL
            WHERE row IN (SELECT row FROM texts WHERE instr(body, ?))"""
        for text in {text for text, _ in now.items() ^ before.items()}:
            self._database.execute(forget, (max(text.split(), key=len, default=""),))
        self._set(rulings=json.dumps(now))

    def _set(self, **settings: str) -> None:
        if changed := settings.items() - self._settings.items():
            self._database.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", changed)

    def _take_all(self, paths: Sequence[str], stamps: dict[str, str]) -> None:
        for batch in (paths[at : at + _BATCH] for at in range(0, len(paths), _BATCH)):
            with self._writing():
                contents = self._files.read_many(it for it in batch if not stamps or it in stamps)
                words = set[str]().union(
                    *(self._take(it, stamps.get(it, ""), contents.get(it)) for it in batch)
                )
                spellable = ((it,) for it in words if it.isalpha() and 3 <= len(it) <= 40)
                self._database.executemany("INSERT OR IGNORE INTO vocabulary VALUES (?)", spellable)

    def _take(self, path: str, stamp: str, data: bytes | None) -> set[str]:
        """Bring one file's rows up to date, and return any words that it has brought."""
        run, key = self._database.execute, os.fsencode(path)
        digest = data is not None and hashlib.sha256(data).digest()
        row, old = run("SELECT row, digest FROM files WHERE path = ?", (key,)).fetchone() or (
            0,
            None,
        )
        if old == digest:
            run("UPDATE files SET stamp = ? WHERE row = ?", (stamp, row))
            return set()
        if row:
            self._drop(row)
        if data is None:
            return set()
        row = (
            run("INSERT INTO files VALUES (NULL, ?, ?, ?, '')", (key, stamp, digest)).lastrowid or 0
        )
        return self._add(row, path, data)

    def _add(self, row: int, path: str, data: bytes) -> set[str]:
        from memctl.search.pending import request_of
        from memctl.search.rows import Rows  # An index that is up to date needs no parser.

        rows, folders = Rows(row, self._rulings), self._folders
        if folders.holds_captures(path):
            if capture := Capture.parse(path, data):
                rows.add_capture(capture, path, request_of(capture, Captures(self._files, folders)))
        elif folders.is_own(path):
            rows.add_pinned(path, data, folders)
        else:
            note, problem = self._notebook.parse(self._notebook.id_at(path) or "", data)
            if problem:
                self._database.execute("UPDATE files SET problem = ? WHERE row = ?", (problem, row))
            if note:
                rows.add_note(note)
        for table, values in rows.tables.items():
            marks = ", ".join("?" * len(values[0]))
            self._database.executemany(
                f"INSERT INTO {table} {_COLUMNS.get(table, '')} VALUES ({marks})", values
            )
        return rows.words

    def _drop(self, row: int) -> None:
        for table in WHOLE:
            self._database.execute(f"DELETE FROM {table} WHERE rowid = ?", (row,))
        for table in PARTS:
            span = row << SHIFT, (row + 1) << SHIFT
            self._database.execute(f"DELETE FROM {table} WHERE rowid >= ? AND rowid < ?", span)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield
