"""The one facade over a store. Every front end goes through it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from memctl.choice import Choice
from memctl.errors import MemctlError
from memctl.filing.casebook import Case, Casebook
from memctl.models import crew
from memctl.night.report import Report
from memctl.night.status import Status, status
from memctl.progress import Progress, Say, ignore
from memctl.review import decisions, importer, propose, purge, sync, undo
from memctl.review.branch import Branch
from memctl.review.proposal import Proposal, Refusal
from memctl.review.requests import Requested, Requests
from memctl.search import brief, catalogue, provenance
from memctl.search.detector import detect
from memctl.search.filters import Filters
from memctl.search.hits import Recalled
from memctl.search.index import Index, using
from memctl.search.pending import Pending, pending
from memctl.search.recall import Indexed, Search
from memctl.store import inbox, keys, nights, pins, projects, setup
from memctl.store.caller import Caller
from memctl.store.captures import Capture, Captures
from memctl.store.details import Details
from memctl.store.git import Git
from memctl.store.notes import Note, Notebook, project_of
from memctl.store.remote import Remote
from memctl.store.rulings import Rulings
from memctl.store.snapshot import Snapshot
from memctl.store.store import Store
from memctl.text import secrets

if TYPE_CHECKING:
    from memctl.filing import calibration, evaluation
    from memctl.search.vectors import Similarity


class Memory:
    """A memctl store, as one caller sees it. Failures to act on are raised as `MemctlError`.

    Args:
        path: Default: MEMCTL_STORE, or else the store that `memctl init` recorded.
        author: An agent's name. Without one, the caller is the owner.
        namespace: A name from `[namespaces]`, or projects with commas between them.
        progress: Hears of the steps of long work.
        say: Hears of downloads.
    """

    def __init__(
        self,
        path: Path | str | None = None,
        *,
        author: str | None = None,
        namespace: str | None = None,
        progress: Progress = ignore,
        say: Say = ignore,
    ) -> None:
        self.store = Store(path)
        self._caller = Caller.of(self.store.config, author, namespace)
        self._progress, self._say = progress, say
        self._similarity: Similarity | None = None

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

    def current_project(self) -> str | None:
        """MEMCTL_PROJECT, else the repository that this process stands in."""
        project, only = projects.current_project(self.store, Path()), self._caller.projects or ()
        return only[0] if len(only) == 1 and not self._caller.sees(project) else project

    def current_branch(self) -> str:
        """The branch of the repository that this process stands in, or ""."""
        return projects.current_branch(self.store, Path())

    # Capturing

    def remember(
        self, text: str, project: str | None = None, *, trap: bool = False, **details: Any
    ) -> inbox.Remembered:
        """Capture text word for word, secrets masked. The same text twice is one capture.

        `details` are `tags`, `kind`, `outcome`, `tools`, `labels`, `branch`, `key` and `expires`.
        A key's earlier value is superseded, as by `correct`.
        """
        self._caller.check_sees(project)
        about = Details(**details)
        fields = {"author": self._caller.author, **about.fields()}
        text = brief.without_echo(self.store, inbox.check_text(text))
        if not text:
            return inbox.Remembered(None, duplicate=True, project=project)
        with self.store.lock():
            safe = secrets.mask(text)
            old = keys.exactly(self._captures(), project, str(fields["key"])) if about.key else None
            if old and not (old.says(safe) and not (about.expires or old.expires)):
                with self._changing():
                    done = self._requests().correct(old.id, text, details=about, trap=trap)
                made = inbox.Remembered(done.id, False, old.project, safe != text)
                return replace(made, supersedes=old.id, proposal=done.proposal)
            remembered = inbox.add(self.store, text, project, fields, trap=trap)
        projects.claim(self.store, Path(), project)
        if remembered.reinforced:  # Its proposal was made from the file as it was.
            Branch(self.store).refresh()
        if trap or detect(text, Rulings()):
            brief.refresh(self.store)
        if remembered.reinforced or not remembered.duplicate:
            Remote(self.store).sync_soon()
        return remembered

    def import_notes(self, path: Path | str, project: str | None = None) -> importer.Imported:
        """Copy markdown into the record, under `project/` if one is given."""
        with self._changing("import"):
            return importer.import_notes(self.store, Path(path), project)

    def pin(self, note: str, *, pinned: bool = True) -> str:
        """Put a whole note in the brief and out of the night's reach, or release it."""
        with self._changing("pin or unpin"):
            return pins.pin_note(self.store, note, pinned=pinned)

    def pin_line(self, text: str, project: str | None = None, *, pinned: bool = True) -> str:
        """Add a line to the top of the brief, or take it out. Returns the file that holds it."""
        with self._changing("pin or unpin"):
            return pins.pin_line(self.store, inbox.check_text(text), project, pinned=pinned)

    # Reading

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
        return using(self.store, lambda it: self._search(it, keywords).recall(query, wanted, limit))

    def index(self, *, keywords: bool = False) -> Indexed:
        """Bring the index up to date; with `keywords`, all but its vectors."""
        return using(self.store, lambda it: self._search(it, keywords).complete())

    def get(self, id: str) -> Note | Capture:
        """A note or a capture. A note may also be named as a wiki link would name it."""
        notebook = self._notebook()
        found = self._captures().get(id)
        return found or notebook.require(notebook.find(id) or notebook.resolve(id) or id)

    def links(self, note: Note) -> dict[str, str | None]:
        """The note that each of a note's wiki links leads to."""
        notebook = self._notebook()
        return {link: notebook.resolve(link, note.project) for link in note.links}

    def lookup(self, key: str, project: str | None = None) -> list[Capture]:
        """What a key holds: one value, or with no project, perhaps one for each project."""
        return keys.value(self._captures(), project, key)

    def keys(self, prefix: str = "", project: str | None = None) -> list[Capture]:
        """The current value of every key that starts so, in order."""
        return keys.values(self._captures(), project, prefix)

    def disputes(self, id: str) -> list[Pending]:
        """The corrections to a note or capture that wait for review."""
        return [request for request in pending(self._captures()) if id in request.about]

    def history(self, id: str) -> list[Capture]:
        """A capture's chain of corrections, or all of a note's captures, oldest first."""
        captures = self._captures()
        if found := captures.get(id):
            return provenance.chain(captures, found)
        forgotten = self._requests().forgotten_note(id)
        note = None if forgotten else self._notebook().require(id)
        return provenance.of_note(captures, note.id if note else id, note)

    def why(self, note: str, line: int | str | None = None) -> list[provenance.Origin]:
        """Where a note's sentences came from: all, or those on a line or with some words."""
        checkout = self.store.checkout()
        git = Git(checkout) if checkout else None
        return provenance.origins(git, self._captures(), self._notebook().require(note), line)

    def catalogue(self, project: str | None = None) -> catalogue.Catalogue:
        """The notes, traps and pending captures that reach a project; all of them for None."""
        return catalogue.catalogue(self.store, self._view(), project)

    def brief(self, project: str | None = None) -> brief.Brief:
        """The hot layer of a project, or of all."""
        brief.refresh(self.store)  # Main may have moved by hand.
        return brief.brief(self.store, self._view(), project)

    def status(self) -> Status:
        """Counts, the last night, and whatever needs the owner."""
        return status(self.store, self._caller)

    # Correcting. An agent's request is a proposal, unless it is about its own unfiled capture.

    def correct(self, id: str, text: str, *, old: str | None = None) -> Requested:
        """Supersede a capture, or the sentence of a note that has the words `old`."""
        with self._changing():
            return self._requests().correct(id, inbox.check_text(text), old)

    def forget(
        self, id: str, *, old: str | None = None, by: str | None = None, reason: str = ""
    ) -> Requested:
        """Hide a capture, a note, or a note's sentence. `by` names what replaces it."""
        with self._changing():
            return self._requests().forget(id, old, by, reason, flag=False)

    def flag(self, id: str, reason: str, *, old: str | None = None) -> Requested:
        """Ask the owner to look at something that should not be here."""
        with self._changing():
            return self._requests().forget(id, old, None, inbox.check_text(reason), flag=True)

    def restore(self, id: str) -> Requested:
        """Bring back a capture that is out of recall, or a forgotten note."""
        with self._changing():
            return self._requests().restore(id)

    def purge(self, id: str) -> purge.Purged:
        """Remove a capture or a note for good. Git's history still holds it."""
        with self._changing("purge"):
            target = self._captures().get(id) or self._requests().forgotten_note(id)
            purged = purge.purge(self.store, target or self._notebook().require(id))
            Casebook(self.store.journal).forget(purged.captures, self._notebook())
            return purged

    # The night

    @property
    def model_choice(self) -> Choice:
        """The models that this store's settings and the environment ask for."""
        return self.store.config.models.with_environment()

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        models: crew.Crew | Choice | None = None,
        language_models: bool = True,
        minutes: float | None = None,
    ) -> Report:
        """Run a night: file the pending captures, and rebuild the review branch."""
        from memctl.night.run import Night  # It brings numpy, which other commands do without.

        def assemble(language: bool) -> crew.Crew:
            if isinstance(models, crew.Crew):
                return models if language and language_models else crew.Crew(models.embedder)
            choice = models or self.model_choice
            return crew.assemble(choice, self._say, language_models=language and language_models)

        self._caller.check_unconfined("run the night")
        if not dry_run:
            nights.check_here(self.store)
        minutes = self.store.config.night.minutes if minutes is None else minutes
        report = Night(self.store, assemble, self._progress, minutes, dry_run=dry_run).run()
        if not dry_run:
            brief.refresh(self.store)
        return report

    def nights(self) -> list[dict[str, Any]]:
        """The nights that ran on this machine, oldest first."""
        self._caller.check_unconfined("read the log")
        return nights.past(self.store)

    def alerts(self) -> list[dict[str, Any]]:
        """This machine's alerts, oldest first."""
        self._caller.check_unconfined("read the alerts")
        return self.store.journal.get("alerts", [])

    def claim_night(self, *, take_over: bool = False) -> None:
        """Make this the machine that is expected to run the night."""
        self.catch_up()
        with self._changing("schedule the night"):
            nights.claim(self.store, shared=Remote(self.store).is_on, take_over=take_over)

    def report_death(self, cause: str, began: datetime) -> None:
        """After a night's process has failed: log and alert, unless it did so itself."""
        if not self.store.is_held("night"):
            nights.record_death(self.store, cause, began)

    def cases(self, capture: str) -> list[Case]:
        """The numbers by which this machine's nights have filed a capture."""
        seen = self._caller.projects is None  # They name notes of any project.
        return Casebook(self.store.journal).of(self.get(capture).id) if seen else []

    def calibrate(self, *, writer: bool = False) -> calibration.Calibrated:
        """Refit filing to the owner's decisions. With `writer`, see whether its opinion helps."""
        from memctl.filing import calibration
        from memctl.filing.examiner import Examiner

        self._caller.check_owner("calibrate")
        if not writer:
            return calibration.calibrate(self.store, None)
        asked = crew.assemble(self.model_choice, self._say).writer
        if asked is None:
            raise MemctlError("There is no writer to ask.", "Run `memctl model pull`.")
        examiner = Examiner(self._load_similarity(), self.store.cache)
        return calibration.calibrate(self.store, partial(examiner.opinion, asked))

    def reset_calibration(self) -> None:
        """File by the shipped weights again."""
        from memctl.filing import calibration

        self._caller.check_owner("calibrate")
        calibration.reset(self.store)

    def evaluate_filing(
        self, samples: Sequence[evaluation.Sample], *, language_models: bool = True
    ) -> dict[str, evaluation.Figures]:
        """How the night would file captures whose right place is known. Nothing is changed."""
        from memctl.filing import evaluation, weights

        models = crew.assemble(self.model_choice, self._say, language_models=language_models)
        bench = evaluation.Bench(models, self.store.cache, weights.Weights.of(self.store.tip()))
        notebook = self._notebook()
        return bench.evaluate(samples, notebook.read(notebook.ids())[0], self._progress)

    # Other machines

    def sync(self, *, queued: bool = False) -> sync.Synced | None:
        """Converge with the remote, from now on. `queued` gives way to a sync that waits."""
        remote = Remote(self.store)
        if not remote.is_on:
            self._caller.check_owner("start syncing")
            remote.turn_on()
        if self.store.journal.get(nights.SCHEDULED, "") and not self.store.config.night.machine:
            nights.claim(self.store, shared=True, take_over=False)
        result = sync.sync_queued(self.store) if queued else sync.sync(self.store)
        if result and result.received:
            brief.refresh(self.store)
        return result

    def catch_up(self, *, send: bool = False) -> None:
        """Take in other machines' work, and perhaps send ours, if syncing is on and can be done."""
        if Remote(self.store).is_on:
            with suppress(MemctlError):
                sync.sync(self.store, send=send)

    # Review

    def propose(self, note: str, text: str) -> propose.Proposed:
        """Offer a note's new text. It reaches the review branch only if the guard passes it."""
        self._caller.check_sees(project_of(note.removeprefix(f"{self.store.folders.notes}/")))
        return propose.propose(self.store, note, text)

    def proposals(self) -> list[Proposal]:
        """What waits for review, as it would apply to main now, the riskiest first."""
        branch = Branch(self.store)
        if branch.frozen():
            branch.check_movable()
        seen = (it for it in branch.current().proposals if it.is_within(self._caller))
        return sorted(seen, key=lambda it: it.safety)

    def overtaken(self) -> list[Refusal]:
        """The proposals on the branch that no longer apply, because main has changed."""
        refusals = Branch(self.store).current().refusals
        return [it for it in refusals if self._caller.sees(project_of(it.note))]

    def proposal(self, name: str) -> Proposal:
        """One proposal, by its id or its note's, as it would be accepted alone."""
        plans = [proposal.plan for proposal in self.proposals()]
        return decisions.alone(self.store, decisions.pick(plans, name))

    def accept(self, names: Sequence[str] | None, *, revision: str | None = None) -> list[Proposal]:
        """Put proposals on main; None takes them all. `revision` pins the one that was shown."""
        if isinstance(names, str):
            raise MemctlError("`accept` takes a list of proposals.", f"Pass [{names!r}].")
        with self._changing("accept"):
            return decisions.accept(self.store, names, revision)

    def accept_edited(self, name: str, text: str, *, revision: str | None = None) -> Proposal:
        """Accept a proposal with the owner's own text for its note."""
        with self._changing("accept"):
            fitted = propose.fitted(self.proposal(name).after, text)
            return decisions.accept_edited(self.store, name, fitted, revision)

    def reject(
        self, name: str, reason: str = "", *, discard: bool = False, revision: str | None = None
    ) -> list[Capture]:
        """Turn a proposal down. Its captures are filed elsewhere, or archived."""
        with self._changing("reject"):
            return decisions.reject(self.store, name, reason, discard=discard, revision=revision)

    def move(self, name: str, note: str, reason: str = "", *, revision: str | None = None) -> str:
        """Propose a capture, or all of a proposal's, for another note."""
        with self._changing("move a proposal"):
            return decisions.move(self.store, name, note, reason, revision)

    def undo(self) -> undo.Undone:
        """Reverse the last accept with a new commit."""
        with self._changing("undo"):
            return undo.undo(self.store)

    def set_aside(self) -> str:
        """Unfreeze the review branch, and return the ref under which its commits are kept."""
        with self._changing("set the branch aside"), self.store.lock():
            return Branch(self.store).set_aside()

    def _view(self) -> Snapshot:
        """Main as this caller sees it. Every read goes through here, or through `Search`."""
        return self._caller.view(self.store.view(), self.store.folders)

    def _captures(self) -> Captures:
        return Captures(self._view(), self.store.folders)

    def _notebook(self) -> Notebook:
        return Notebook(self._view(), self.store.folders)

    def _requests(self) -> Requests:
        return Requests(self.store, self._caller)

    def _search(self, opened: Index, keywords: bool) -> Search:
        load = None if keywords else self._load_similarity
        return Search(self.store, self._caller, opened, load, self._progress)

    def _load_similarity(self) -> Similarity:
        from memctl.search.vectors import Similarity

        if self._similarity is None:
            embedder = crew.load_embedder(self.model_choice, self._say)
            self._similarity = Similarity(embedder, self.store.cache)
        return self._similarity

    @contextmanager
    def _changing(self, owners_action: str = "") -> Iterator[None]:
        """Around a change: keeps an owner's action from others, and passes the change on."""
        if owners_action:
            self._caller.check_owner(owners_action)
        yield
        brief.refresh(self.store)
        Remote(self.store).sync_soon()
