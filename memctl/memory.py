"""The one facade over a store. Every front end goes through it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Self

from memctl.errors import MemctlError
from memctl.models import crew, hub
from memctl.night.report import Report
from memctl.night.status import Status, status
from memctl.review import decisions, propose, undo
from memctl.review.branch import Branch
from memctl.review.proposal import Proposal, Refusal
from memctl.search import brief, catalogue
from memctl.search.detector import detect
from memctl.store import importer, inbox, pins, projects, setup
from memctl.store.captures import Capture, Captures
from memctl.store.notes import Note, Notebook
from memctl.store.rulings import Rulings
from memctl.store.store import Store

if TYPE_CHECKING:
    from memctl.night.run import Progress


def _ignore(*_: object) -> None:
    """Stands in for a listener."""


class Memory:
    """A memctl store.

    Without a path, this opens MEMCTL_STORE, or else the store that `memctl init` recorded.
    Failures that a user can act on are raised as `MemctlError`.
    """

    def __init__(self, path: Path | str | None = None) -> None:
        self.store = Store(path)

    @classmethod
    def init(cls, path: Path | str) -> Self:
        """Make a store, or adopt a folder of notes as one."""
        setup.apply(setup.plan(Path(path)))
        memory = cls(path)
        brief.refresh(memory.store)
        return memory

    def current_project(self) -> str | None:
        """MEMCTL_PROJECT, else the repository that this process stands in."""
        return projects.current_project(self.store, Path())

    # Capturing

    def remember(
        self, text: str, project: str | None = None, *, trap: bool = False
    ) -> inbox.Remembered:
        """Capture text word for word, secrets masked. The same text twice is one capture."""
        text = brief.without_echo(self.store, inbox.check_text(text))
        if not text:
            return inbox.Remembered(None, duplicate=True, project=project)
        remembered = inbox.add(self.store, text, project, trap=trap)
        if trap and remembered.duplicate:  # Its proposal may be on the branch without the label.
            Branch(self.store).refresh()
        if trap or detect(text, Rulings()):
            brief.refresh(self.store)
        return remembered

    def import_notes(self, path: Path | str, project: str | None = None) -> importer.Imported:
        """Copy a folder of markdown into the record, under `project/` if one is given."""
        with self._changing():
            return importer.import_notes(self.store, Path(path), project)

    def pin(self, note: str, *, pinned: bool = True) -> str:
        """Put a whole note in the brief and out of the night's reach, or release it."""
        with self._changing():
            return pins.pin_note(self.store, note, pinned=pinned)

    def pin_line(self, text: str, project: str | None = None, *, pinned: bool = True) -> str:
        """Add a line to the top of the brief, or take it out. Returns the file that holds it."""
        with self._changing():
            return pins.pin_line(self.store, inbox.check_text(text), project, pinned=pinned)

    # Reading

    def get(self, id: str) -> Note | Capture:
        """A note or a capture."""
        view = self.store.view()
        capture = Captures(view, self.store.folders).get(id)
        return capture or Notebook(view, self.store.folders).require(id)

    def catalogue(self, project: str | None = None) -> catalogue.Catalogue:
        """The notes, traps and pending captures that reach a project; all of them for None."""
        return catalogue.catalogue(self.store, self.store.view(), project)

    def brief(self, project: str | None = None) -> brief.Brief:
        """The hot layer of a project, or of all."""
        brief.refresh(self.store)  # Main may have moved by hand.
        return brief.brief(self.store, project)

    def status(self) -> Status:
        """Counts, the last night, and whatever needs the owner."""
        return status(self.store)

    # The night

    @property
    def model_choice(self) -> crew.Choice:
        """The models that this store's settings and the environment ask for."""
        return crew.Choice(**asdict(self.store.config.models.with_environment()))

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        models: crew.Crew | crew.Choice | None = None,
        language_models: bool = True,
        minutes: float | None = None,
        progress: "Progress" = _ignore,
        say: hub.Say = _ignore,
    ) -> Report:
        """Run a night: file the pending captures, and rebuild the review branch."""
        from memctl.night.run import Night  # It brings numpy, which other commands do without.

        def assemble(language: bool) -> crew.Crew:
            if isinstance(models, crew.Crew):
                return models if language and language_models else crew.Crew(models.embedder)
            choice = models or self.model_choice
            return crew.assemble(choice, say, language_models=language and language_models)

        minutes = self.store.config.night.minutes if minutes is None else minutes
        report = Night(self.store, assemble, progress, minutes, dry_run=dry_run).run()
        if not dry_run:
            brief.refresh(self.store)
        return report

    # Review

    def propose(self, note: str, text: str) -> propose.Proposed:
        """Offer a note's new text. It reaches the review branch only if the guard passes it."""
        return propose.propose(self.store, note, text)

    def proposals(self) -> list[Proposal]:
        """What waits for review, as it would apply to main now."""
        branch = Branch(self.store)
        if branch.frozen():
            branch.check_movable()
        return branch.current().proposals

    def overtaken(self) -> list[Refusal]:
        """The proposals on the branch that no longer apply, because main has changed."""
        return Branch(self.store).current().refusals

    def proposal(self, name: str) -> Proposal:
        """One proposal, by its id or its note's, as it would be accepted alone."""
        plans = [proposal.plan for proposal in self.proposals()]
        return decisions.alone(self.store, decisions.pick(plans, name))

    def accept(self, names: Sequence[str] | None, *, revision: str | None = None) -> list[Proposal]:
        """Put proposals on main; None takes them all. `revision` pins the one that was shown."""
        if isinstance(names, str):
            raise MemctlError("`accept` takes a list of proposals.", f"Pass [{names!r}].")
        with self._changing():
            return decisions.accept(self.store, names, revision)

    def accept_edited(self, name: str, text: str, *, revision: str | None = None) -> Proposal:
        """Accept a proposal with the owner's own text for its note."""
        with self._changing():
            fitted = propose.fitted(self.proposal(name).after, text)
            return decisions.accept_edited(self.store, name, fitted, revision)

    def reject(self, name: str, reason: str = "", *, discard: bool = False) -> list[Capture]:
        """Turn a proposal down. Its captures are filed elsewhere, or archived."""
        with self._changing():
            return decisions.reject(self.store, name, reason, discard=discard)

    def move(self, name: str, note: str, reason: str = "") -> str:
        """Propose a capture, or all of a proposal's, for another note."""
        return decisions.move(self.store, name, note, reason)

    def undo(self) -> undo.Undone:
        """Reverse the last accept with a new commit."""
        with self._changing():
            return undo.undo(self.store)

    def set_aside(self) -> str:
        """Unfreeze the review branch, and return the ref under which its commits are kept."""
        with self.store.lock():
            return Branch(self.store).set_aside()

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Around a change to main: keeps `hot/traps.md` current."""
        yield
        brief.refresh(self.store)
