"""The search index: derived from the files, and brought up to date before every search."""

import hashlib
import json
import math
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, astuple
from difflib import get_close_matches
from typing import TypeVar

from memctl import thresholds
from memctl.search import pages
from memctl.search.pages import Facts, Text
from memctl.store.cache import cache_folder
from memctl.store.captures import Capture
from memctl.store.notes import Notebook, Problem
from memctl.store.snapshot import Snapshot
from memctl.store.store import Store
from memctl.text.keywords import tokens
from memctl.text.sentences import passages

_FILE = "index-1.sqlite"  # A new layout takes a new name.
_TOKENIZER = "porter unicode61 remove_diacritics 2 categories 'L* N* Co M*'"
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS pages (
        row INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, stamp TEXT, digest BLOB,
        problem TEXT, facts TEXT
    );
    CREATE TABLE IF NOT EXISTS texts (
        row INTEGER PRIMARY KEY, title TEXT, labels TEXT, body TEXT, first_line INTEGER
    );
    CREATE TABLE IF NOT EXISTS vectors (row INTEGER PRIMARY KEY, embedder TEXT, vector BLOB);
    CREATE TABLE IF NOT EXISTS vocabulary (word TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE VIRTUAL TABLE IF NOT EXISTS page_words USING fts5(head, body, tokenize="{_TOKENIZER}");
    CREATE VIRTUAL TABLE IF NOT EXISTS passage_words USING fts5(body, tokenize="{_TOKENIZER}");
"""
_SHIFT = 20  # A passage's row is its page's row, then this many bits for its place in the page.
_BATCH = 200

_Result = TypeVar("_Result")


class Index:
    """An open index. Pages are known by their row numbers."""

    def __init__(self, database: sqlite3.Connection, store: Store) -> None:
        self._database = database
        self._store = store
        self.notices: list[str] = []

    def update(self, files: Snapshot) -> int:
        """Take in what has changed, and return how many files that was."""
        folders = self._store.folders
        notebook = Notebook(files, folders)
        ids = {notebook.path(id): id for id in notebook.ids()}
        stamps = files.stamps([*ids, *files.paths(folders.inbox), *files.paths(folders.archive)])
        rows = self._database.execute("SELECT path, stamp FROM pages")
        known = {path.decode(errors="surrogateescape"): stamp for path, stamp in rows}
        stale = [path for path, stamp in stamps.items() if not stamp or known.get(path) != stamp]
        changed = sorted(known.keys() - stamps.keys()) + stale
        count = 0
        for batch in (changed[at : at + _BATCH] for at in range(0, len(changed), _BATCH)):
            contents = files.read_many(path for path in batch if path in stamps)
            with self._writing():
                for path in batch:
                    note = (notebook, ids[path]) if path in ids else None
                    count += self._take(path, stamps.get(path, ""), contents.get(path), note)
        return count

    def facts(self) -> dict[int, Facts]:
        """Every page's facts."""
        rows = self._database.execute("SELECT row, facts FROM pages WHERE facts IS NOT NULL")
        return {row: Facts(**json.loads(facts)) for row, facts in rows}

    def problems(self) -> list[Problem]:
        """The notes that are skipped or only partly read."""
        rows = self._database.execute("SELECT path, problem FROM pages WHERE problem != ''")
        return [Problem(path.decode(errors="replace"), problem) for path, problem in rows]

    def text(self, row: int) -> Text:
        """One page's text. It is empty if another process has just replaced the page."""
        query = "SELECT title, labels, body, first_line FROM texts WHERE row = ?"
        return Text(*self._database.execute(query, (row,)).fetchone() or ("", "", "", 1))

    def frequencies(self, word: str) -> dict[int, float]:
        """BM25's term frequency in each page that has the word: about 1 for one mention."""
        query = "SELECT rowid, -bm25(page_words, ?, 1) FROM page_words WHERE page_words MATCH ?"
        found = dict(self._database.execute(query, (thresholds.TITLE_WEIGHT, _quoted(word))))
        (total,) = self._database.execute("SELECT count(*) FROM texts").fetchone()
        # FTS5 has multiplied by a rarity that is nil for a word in half the pages. Take it out.
        rarity = math.log(max(total - len(found) + 0.5, 0.5) / (len(found) + 0.5))
        return {row: score / (rarity if rarity > 0 else 1e-6) for row, score in found.items()}

    def passages(self, word: str) -> list[tuple[int, int]]:
        """The page and place of each passage with the word."""
        query = "SELECT rowid FROM passage_words WHERE passage_words MATCH ?"
        return [
            divmod(row, 1 << _SHIFT) for (row,) in self._database.execute(query, (_quoted(word),))
        ]

    def spellings(self, word: str) -> list[str]:
        """Known words that this may be a mistyping of, or a part of, closest first."""
        query = """SELECT word FROM vocabulary WHERE instr(word, :word)
            OR abs(length(word) - length(:word)) <= 2
            AND (instr(word, :head) OR instr(word, :tail))"""
        values = {"word": word, "head": word[0], "tail": word[-2:]}
        near = [found for (found,) in self._database.execute(query, values)]
        # Swapping two letters leaves a short word too little in common for the usual measure.
        swaps = {
            word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(len(word) - 1)
        }
        close = get_close_matches(word, near, 5, thresholds.TYPO_SIMILARITY)
        whole = [it for it in near if word in it and len(word) > thresholds.TYPO_LETTERS]
        return [*sorted(swaps.intersection(near)), *close, *sorted(whole, key=len)[:5]]

    def vectors(self, embedder: str) -> dict[int, bytes]:
        """The whole-page vectors that this embedder has made."""
        query = "SELECT row, vector FROM vectors WHERE embedder = ?"
        return dict(self._database.execute(query, (embedder,)))

    def keep_vector(self, row: int, embedder: str, vector: bytes) -> None:
        """Store a page's vector, unless the page has changed meanwhile."""
        query = "INSERT OR REPLACE INTO vectors SELECT row, ?, ? FROM texts WHERE row = ?"
        self._database.execute(query, (embedder, vector, row))

    @contextmanager
    def _writing(self) -> Iterator[None]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield

    def _take(
        self, path: str, stamp: str, data: bytes | None, note: tuple[Notebook, str] | None
    ) -> bool:
        """Bring one file's page up to date, and say whether its content had changed."""
        run, key = self._database.execute, path.encode(errors="surrogateescape")
        digest = data is not None and hashlib.sha256(data).digest()
        row, old = run("SELECT row, digest FROM pages WHERE path = ?", (key,)).fetchone() or (
            0,
            None,
        )
        if old == digest:
            run("UPDATE pages SET stamp = ? WHERE row = ?", (stamp, row))
            return False
        if row:
            self._drop(row)
        if data is not None:
            page, problem = _read(path, data, note)
            facts = page and json.dumps(asdict(page[0]))
            added = run(
                "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?)",
                (key, stamp, digest, problem, facts),
            )
            if page and page[0].searchable:
                self._add_words(added.lastrowid or 0, page[1])
        return True

    def _drop(self, row: int) -> None:
        for table in ("pages", "texts", "vectors", "page_words"):
            self._database.execute(f"DELETE FROM {table} WHERE rowid = ?", (row,))
        span = row << _SHIFT, (row + 1) << _SHIFT
        self._database.execute("DELETE FROM passage_words WHERE rowid >= ? AND rowid < ?", span)

    def _add_words(self, row: int, text: Text) -> None:
        head = tokens(f"{text.title} {text.labels}")
        parts = [tokens(" ".join(unit.text for unit in part)) for part in passages(text.body)]
        body = [word for part in parts for word in part]
        self._database.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", (row, *astuple(text)))
        self._database.execute(
            "INSERT INTO page_words (rowid, head, body) VALUES (?, ?, ?)",
            (row, " ".join(head), " ".join(body)),
        )
        self._database.executemany(
            "INSERT INTO passage_words (rowid, body) VALUES (?, ?)",
            ((row << _SHIFT | at, " ".join(part)) for at, part in enumerate(parts)),
        )
        self._database.executemany(
            "INSERT OR IGNORE INTO vocabulary VALUES (?)", _spellable(head + body)
        )


def using(store: Store, work: Callable[[Index], _Result]) -> _Result:
    """Do some work on the up-to-date index.

    A damaged index is built again, and one that cannot be written is built in memory.
    """
    try:
        return _attempt(store, str(cache_folder(store.root) / _FILE), work, "")
    except (
        sqlite3.DatabaseError,
        PermissionError,
        UnicodeDecodeError,
        json.JSONDecodeError,
    ) as error:
        if not isinstance(error, sqlite3.OperationalError | PermissionError) or "fts5" in str(
            error
        ):
            with suppress(OSError, sqlite3.OperationalError):
                for path in store.root.glob(f".memctl/{_FILE}*"):
                    path.unlink()
                notice = "The index was damaged, and has been rebuilt from the files."
                return _attempt(store, str(cache_folder(store.root) / _FILE), work, notice)
        notice = f"The index cannot be used ({error}), so the files were read afresh."
        return _attempt(store, ":memory:", work, notice)


def _attempt(store: Store, path: str, work: Callable[[Index], _Result], notice: str) -> _Result:
    with closing(
        sqlite3.connect(path, timeout=thresholds.LOCK_SECONDS, isolation_level=None)
    ) as database:
        database.executescript(_SCHEMA)
        index = Index(database, store)
        index.notices += [notice] if notice else []
        index.update(store.view())
        return work(index)


def _read(
    path: str, data: bytes, note: tuple[Notebook, str] | None
) -> tuple[tuple[Facts, Text] | None, str]:
    """A file's page if it has one, and what is wrong with it."""
    if note is None:
        capture = Capture.parse(path, data)
        return pages.of_capture(capture, path) if capture else None, ""
    found, problem = note[0].parse(note[1], data)
    return pages.of_note(found) if found else None, problem


def _quoted(word: str) -> str:
    """A word as an FTS5 string, so that nothing in it is syntax."""
    return '"' + word.replace('"', '""') + '"'


def _spellable(words: Iterable[str]) -> Iterator[tuple[str]]:
    return ((word,) for word in set(words) if word.isalpha() and 3 <= len(word) <= 40)
