"""An open store, and who is calling."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from memctl.choice import Choice
from memctl.progress import Progress, Say, ignore
from memctl.search import brief
from memctl.search.opener import Opener
from memctl.store import projects
from memctl.store.caller import Caller
from memctl.store.captures import Captures
from memctl.store.notes import Notebook
from memctl.store.remote import Remote
from memctl.store.snapshot import Snapshot
from memctl.store.store import Store

if TYPE_CHECKING:
    from memctl.review.requests import Requests
    from memctl.search.vectors import Similarity


class Client:
    """What all parts of `Memory` share."""

    def __init__(
        self,
        path: Path | str | None = None,
        *,
        author: str | None = None,
        namespace: str | None = None,
        folder: Path | str = "",
        progress: Progress = ignore,
        say: Say = ignore,
    ) -> None:
        self.store = Store(path)
        self._caller = Caller.of(self.store.config, author, namespace)
        self._index = Opener(self.store)
        self._folder = Path(folder)
        self._progress, self._say = progress, say
        self._similarity: Similarity | None = None

    def current_project(self) -> str | None:
        """MEMCTL_PROJECT, else the repository that the caller stands in."""
        project, only = (
            projects.current_project(self.store, self._folder),
            self._caller.projects or (),
        )
        return only[0] if len(only) == 1 and not self._caller.sees(project) else project

    def current_branch(self) -> str:
        """The branch of the repository that the caller stands in, or ""."""
        return projects.current_branch(self.store, self._folder)

    @property
    def caller(self) -> Caller:
        """Who is calling."""
        return self._caller

    @property
    def model_choice(self) -> Choice:
        """The models that this store's settings and the environment ask for."""
        return self.store.config.models.with_environment()

    def _view(self) -> Snapshot:
        """Main as this caller sees it. Every read goes through here, or through `Search`."""
        return self._caller.view(self.store.view(), self.store.folders)

    def _captures(self) -> Captures:
        return Captures(self._view(), self.store.folders)

    def _notebook(self) -> Notebook:
        return Notebook(self._view(), self.store.folders)

    def _requests(self) -> Requests:
        from memctl.review.requests import Requests

        return Requests(self.store, self._caller)

    @contextmanager
    def _changing(self, owners_action: str = "") -> Iterator[None]:
        """Around a change: keeps an owner's action from others, and passes the change on."""
        if owners_action:
            self._caller.check_owner(owners_action)
        yield
        brief.refresh(self.store)
        Remote(self.store).sync_soon()
