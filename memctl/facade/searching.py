"""Whatever the index answers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from memctl import thresholds
from memctl.facade.client import Client
from memctl.reflex import triggers
from memctl.reflex.actions import Action
from memctl.reflex.tables import Trap
from memctl.search import brief
from memctl.search.filters import Filters
from memctl.search.hits import Recalled
from memctl.search.index import Index
from memctl.search.recall import Indexed, Search

if TYPE_CHECKING:
    from memctl.search.vectors import Similarity


class Searching(Client):
    """`recall`, `index`, `brief` and `check`."""

    def recall(
        self,
        query: str = "",
        project: str | None = None,
        limit: int = 5,
        *,
        keywords: bool = False,
        **filters: Any,
    ) -> Recalled:
        """Search notes and captures; with filters and no query, list them.

        `filters` are `tags`, `kind`, `outcome`, `author`, `since` and `until`.
        """
        wanted = Filters(project, **filters)
        return self._index.using(
            lambda it: self._search(it, keywords).recall(query, wanted, limit), traps=False
        )

    def keep_open(self) -> None:
        """For a process that searches often: keep the index open, and watch for changes."""
        self._index.keep_open()

    def index(self, *, keywords: bool = False) -> Indexed:
        """Bring the index up to date; with `keywords`, all but its vectors."""
        return self._index.using(
            lambda it: self._search(it, keywords).complete(), traps=not keywords
        )

    def brief(self, project: str | None = None) -> brief.Brief:
        """The hot layer of a project, or of all."""

        def compose(index: Index) -> brief.Brief:
            brief.write_copy(self.store, index)  # Main may have moved by hand.
            return brief.brief(self.store, index, project, self._caller.projects)

        return self._index.using(compose)

    def check(
        self, command: str, project: str | None = None, *, paths: Sequence[str] = ()
    ) -> list[Trap]:
        """The traps that a command, or an edit of some files, is about to hit."""
        action, seen = Action(command, list(paths)), self._caller.projects
        found = self._index.using(lambda it: triggers.hit(action, it.reader(project, seen)))
        return found[: thresholds.TRAPS_SHOWN]

    def _search(self, opened: Index, keywords: bool) -> Search:
        load = None if keywords else self._load_similarity
        return Search(self.store, self._caller, opened, load, self._progress)

    def _load_similarity(self) -> Similarity:
        from memctl.models import crew
        from memctl.search.vectors import Similarity

        if self._similarity is None:
            embedder = crew.load_embedder(self.model_choice, self._say)
            self._similarity = Similarity(embedder, self.store.cache)
        return self._similarity
