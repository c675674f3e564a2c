"""One night, from the pending captures to the rebuilt branch.

The store is locked while the night looks at it and while it commits, but not while models run. All
that it decides lands in one move of the branch, so a night that dies leaves the last one's work.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from memctl import thresholds
from memctl.errors import MemctlError, ModelError
from memctl.models.crew import Crew
from memctl.models.roles import Question, Writer
from memctl.night import gate, merging, reconcile
from memctl.night.librarian import Librarian
from memctl.night.report import Decision, Outcome, Report, standing
from memctl.progress import Progress
from memctl.review.branch import Branch, refusal_alert
from memctl.review.desk import Desk
from memctl.review.plan import Draft, Plan, combine
from memctl.review.proposal import Kind
from memctl.search.vectors import Similarity
from memctl.store import inbox, journal
from memctl.store.cache import Cache
from memctl.store.captures import Capture, Captures
from memctl.store.journal import Alert
from memctl.store.notes import Notebook
from memctl.store.snapshot import Commit
from memctl.store.store import Store
from memctl.text.phrases import counted

Assemble = Callable[[bool], Crew]
"""Loads the models, with or without the language models."""

_Item = TypeVar("_Item")


@dataclass
class _RememberingWriter:
    """A writer that is never asked the same question twice."""

    name: str
    writer: Writer
    cache: Cache

    def fits(self, question: Question) -> bool:
        return self.writer.fits(question)

    def answer(self, question: Question) -> str:
        kind = f"answer/1/{self.name}"
        return self.cache.one(
            kind, repr(question), lambda: self.writer.answer(question).encode()
        ).decode()


class Night:
    """A single run. Models are loaded only if there is work for them."""

    def __init__(
        self, store: Store, assemble: Assemble, progress: Progress, minutes: float, *, dry_run: bool
    ) -> None:
        self._store = store
        self._branch = Branch(store)
        self._assemble = assemble
        self._progress = progress
        self._started = time.monotonic()
        self._seconds = minutes * 60
        self._report = Report(dry_run)
        self._crews: dict[bool, tuple[Crew, Similarity] | ModelError] = {}
        self._tries: dict[str, int] = store.journal.get("tries", {})
        self._remarks: dict[str, str] = {}

    def run(self) -> Report:
        """Do the night's work. Whatever happens, the journal hears of it."""
        with self._store.only_night():
            try:
                self._work()
            except MemctlError as error:
                self._fail(str(error))
            except BaseException as error:
                self._fail(f"The night stopped on {type(error).__name__}: {error}")
                raise
            finally:
                self._report.seconds = time.monotonic() - self._started
                if not self._report.dry_run:
                    self._record()
        return self._report

    def _work(self) -> None:
        with self._store.lock():
            self._prepare()
            main = self._store.tip()
            desk = self._branch.current()
        pending = Captures(main, self._store.folders).pending()
        proposed = {capture.id for proposal in desk.proposals for capture in proposal.captures}
        fresh = [capture for capture in pending if capture.id not in proposed]
        self._report.fresh = len(fresh)
        plans = self._file(fresh, main, desk) if fresh else []
        drafts = self._merge([*(proposal.plan for proposal in desk.proposals), *plans], plans)
        with self._store.lock():
            # Read the branch again: the owner may have been deciding meanwhile.
            live = self._branch.live_plans()
            final = [
                replace(plan, draft=drafts.get((plan.note, plan.captures), plan.draft))
                for plan in combine([*live, *plans])
            ]
            desk = (self._branch.trial if self._report.dry_run else self._branch.rebuild)(final)
            pending = Captures(self._store.tip(), self._store.folders).pending(
                c.id for c in pending
            )
        self._report.proposals = desk.proposals
        self._report.rejected += desk.refusals
        self._report.captures = standing(pending, desk.proposals, self._remarks)

    def _prepare(self) -> None:
        store, report = self._store, self._report
        if report.dry_run:
            report.reopened = [capture.id for capture in reconcile.missing(store, store.tip())]
            report.lost = reconcile.lost_traps(store, store.tip())
            return
        if reason := inbox.commit_waiting(store):
            self._fail(f"Some captures are saved but not committed, so they wait. {reason}")
        report.reopened = reconcile.reopen_missing(store)
        report.lost = reconcile.alert_lost_traps(store)
        self._branch.check_movable()

    def _file(self, fresh: list[Capture], main: Commit, desk: Desk) -> list[Plan]:
        settled = {capture.id: gate.without_models(capture) for capture in fresh}
        plans = list(filter(None, settled.values()))
        real = [capture for capture in fresh if settled[capture.id] is None]
        notebook = Notebook(main, self._store.folders)
        ids = (
            id for project in {capture.project for capture in real} for id in notebook.ids(project)
        )
        notes, self._report.problems = notebook.read(sorted(ids))
        librarian = Librarian(notes, desk, self._store.cache)
        self._remarks = {capture.id: "waits: the time budget ran out" for capture in real}
        if real and isinstance(loaded := self._crew(real[0]), tuple):
            for note in self._steps("Reading notes", notes):
                loaded[1].profile(note.title, note.document.body, hold=True)
        for capture in self._steps("Filing captures", real):
            try:
                if isinstance(loaded := self._crew(capture), ModelError):
                    raise loaded
                plans.append(librarian.plan(capture, *loaded))
            except ModelError as error:
                self._tries[capture.id] = self._tries.get(capture.id, 0) + 1
                self._remarks[capture.id] = "waits: a model failed"
                self._fail(str(error))
            else:
                aside = f"set aside from language models after {thresholds.MAX_TRIES} tries"
                self._remarks[capture.id] = aside if self._set_aside(capture) else ""
        return plans

    def _merge(
        self, plans: list[Plan], tonight: list[Plan]
    ) -> dict[tuple[str | None, tuple[str, ...]], Draft]:
        """Drafts for the notes that tonight's captures leave untidy, by note and captures."""
        loaded = self._crews.get(True)
        if not isinstance(loaded, tuple) or (writer := loaded[0].writer) is None:
            return {}
        config, touched = self._store.config, {plan.note for plan in tonight}
        untidy = [
            proposal
            for proposal in self._branch.trial(plans).proposals
            if proposal.note in touched
            and proposal.kind in (Kind.APPEND, Kind.MERGE)
            and len(merging.loose_lines(proposal.after)) >= config.night.merge_after
        ]
        drafts = {}
        for proposal in self._steps("Merging notes", untidy):
            merged = merging.merge(proposal, writer, loaded[1], config.guard.floor, self._has_time)
            self._report.rejected += merged.refusals
            if merged.error:
                self._fail(merged.error)
            if merged.too_long:
                self._report.notices.append(
                    f"{proposal.note} was not merged: it is too long for the writer to see whole."
                )
            if merged.text != proposal.after:
                drafts[proposal.note, proposal.plan.captures] = Draft(proposal.before, merged.text)
        if untidy and not self._has_time():
            self._report.notices.append("The time budget ran out, so some lines were not merged.")
        return drafts

    def _set_aside(self, capture: Capture) -> bool:
        return self._tries.get(capture.id, 0) >= thresholds.MAX_TRIES

    def _crew(self, capture: Capture) -> tuple[Crew, Similarity] | ModelError:
        """The models for a capture, or why there are none. Loading is tried once."""
        language = not self._set_aside(capture)
        if language not in self._crews:
            try:
                self._crews[language] = self._load(language)
            except ModelError as error:
                self._crews[language] = error
        return self._crews[language]

    def _load(self, language: bool) -> tuple[Crew, Similarity]:
        crew, cache = self._assemble(language), self._store.cache
        roles = {"embedder": crew.embedder, "scorer": crew.scorer, "writer": crew.writer}
        self._report.models |= {role: model.name for role, model in roles.items() if model}
        self._report.notices += crew.notices if language else []
        if crew.writer:
            crew = replace(crew, writer=_RememberingWriter(crew.writer.name, crew.writer, cache))
        return crew, Similarity(crew.embedder, cache)

    def _has_time(self) -> bool:
        return time.monotonic() - self._started < self._seconds

    def _steps(self, stage: str, items: Sequence[_Item]) -> Iterator[_Item]:
        """The items, with progress shown, for as long as there is time."""
        for done, item in enumerate(items):
            if not self._has_time():
                return
            self._progress(stage, done, len(items))
            yield item
            self._progress(stage, done + 1, len(items))

    def _fail(self, error: str) -> None:
        if error not in self._report.errors:
            self._report.errors.append(error)

    def _record(self) -> None:
        report, log = self._report, self._store.journal
        waiting = {filed.id for filed in report.captures if filed.decision is Decision.WAIT}
        with self._store.lock():
            if report.captures:
                log.put("tries", {id: n for id, n in self._tries.items() if id in waiting})
            for refusal in report.rejected:
                if not refusal.draft:  # The branch has alerted for those that it dropped.
                    log.alert(refusal_alert(refusal, " Its captures were appended instead."))
            if report.errors:
                log.alert(Alert("failed", "The night failed.", tuple(report.errors)))
            if report.outcome in (Outcome.DONE, Outcome.IDLE):
                log.put("last-success", journal.now())
            summary = f"{counted(report.fresh, 'new capture')}, {len(waiting)} left waiting"
            entry = {"outcome": report.outcome, "summary": summary, "errors": report.errors}
            log.log("nights", {**entry, "seconds": round(report.seconds, 1), "model": report.model})
