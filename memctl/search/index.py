"""The search index: derived from the files, and brought up to date before every search."""

import json
import math
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from difflib import get_close_matches
from pathlib import Path
from typing import TypeVar

from memctl import thresholds
from memctl.reflex.tables import FILE, SCHEMA, SHIFT, Reader, quoted
from memctl.search.indexer import Indexer
from memctl.search.pages import Facts, Text
from memctl.store.cache import cache_folder
from memctl.store.notes import Problem
from memctl.store.store import Store

_Result = TypeVar("_Result")


class Index:
    """An open index. Pages are known by their row numbers."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.notices: list[str] = []

    def reader(self, project: str | None, namespace: Collection[str] | None = None) -> Reader:
        """The index as a hook reads it."""
        return Reader(self._database, project, namespace)

    def traps(self) -> dict[str, list[tuple[str, float]]]:
        """The text and weight of each trap, by the id of its note or capture."""
        found: dict[str, list[tuple[str, float]]] = {}
        for source, text, weight in self._database.execute(
            "SELECT source, text, weight FROM traps"
        ):
            found.setdefault(source, []).append((text, weight))
        return found

    def facts(self) -> dict[int, Facts]:
        """Every page's facts."""
        rows = self._database.execute("SELECT row, facts FROM pages")
        return {row: Facts(**json.loads(facts)) for row, facts in rows}

    def problems(self) -> list[Problem]:
        """The notes that are skipped or only partly read."""
        rows = self._database.execute("SELECT path, problem FROM files WHERE problem != ''")
        return [Problem(path.decode(errors="replace"), problem) for path, problem in rows]

    def text(self, row: int) -> Text:
        """One page's text. It is empty if another process has just replaced the page."""
        query = "SELECT title, labels, body, first_line FROM texts WHERE row = ?"
        return Text(*self._database.execute(query, (row,)).fetchone() or ("", "", "", 1))

    def frequencies(self, word: str) -> dict[int, float]:
        """BM25's term frequency in each page that has the word: about 1 for one mention."""
        query = "SELECT rowid, -bm25(page_words, ?, 1) FROM page_words WHERE page_words MATCH ?"
        found = dict(self._database.execute(query, (thresholds.TITLE_WEIGHT, quoted(word))))
        (total,) = self._database.execute("SELECT count(*) FROM texts").fetchone()
        # FTS5 has multiplied by a rarity that is nil for a word in half the pages. Take it out.
        rarity = math.log(max(total - len(found) + 0.5, 0.5) / (len(found) + 0.5))
        return {row: score / (rarity if rarity > 0 else 1e-6) for row, score in found.items()}

    def passages(self, word: str) -> list[tuple[int, int]]:
        """The page and place of each passage with the word."""
        query = "SELECT rowid FROM passage_words WHERE passage_words MATCH ?"
        return [
            divmod(row, 1 << SHIFT) for (row,) in self._database.execute(query, (quoted(word),))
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


def using(
    store: Store, work: Callable[[Index], _Result], only: Collection[str] | None = None
) -> _Result:
    """Do some work on the up-to-date index. With `only`, no other files are looked at for changes.

    A damaged index is built again, and one that cannot be written is built in memory.
    """

    def attempt(path: Path | str, notice: str = "") -> _Result:
        with closing(_connect(path)) as database:
            Indexer(database, store).update(only)
            index = Index(database)
            index.notices += filter(None, [notice])
            return work(index)

    try:
        folder = cache_folder(store.root)
    except OSError as error:
        return attempt(
            ":memory:", f"The index cannot be kept ({error}), so the files were read afresh."
        )
    try:
        return attempt(folder / FILE)
    except (sqlite3.DatabaseError, UnicodeDecodeError, json.JSONDecodeError) as error:
        if not isinstance(error, sqlite3.OperationalError) or "fts5" in str(error):
            with suppress(OSError, sqlite3.OperationalError):
                for path in folder.glob("index-*"):
                    path.unlink()
                notice = "The index was damaged, and has been rebuilt from the files."
                return attempt(folder / FILE, notice)
        notice = f"The index cannot be used ({error}), so the files were read afresh."
        return attempt(":memory:", notice)


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=thresholds.LOCK_SECONDS, isolation_level=None)
    try:
        database.execute("PRAGMA synchronous = NORMAL")
        if not database.execute("PRAGMA user_version").fetchone()[0]:
            database.execute("PRAGMA journal_mode = WAL")
            database.executescript(f"BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = 1; COMMIT;")
    except sqlite3.Error:
        database.close()
        raise
    return database
