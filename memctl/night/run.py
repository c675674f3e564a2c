"""One night, from the pending captures to the rebuilt branch.

The store is locked while the night looks at it and while it commits, but not while models run. All
that it decides lands in one move of the branch, so a night that dies leaves the last one's work.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from memctl import thresholds
from memctl.errors import MemctlError, ModelError
from memctl.night import gate, merging, reconcile
from memctl.night.librarian import Librarian
from memctl.night.report import Decision, Outcome, Report, standing
from memctl.night.staff import Assemble, Staff
from memctl.progress import Progress
from memctl.review.branch import Branch, refusal_alert
from memctl.review.desk import Desk
from memctl.review.plan import Draft, Plan, combine
from memctl.review.proposal import Kind
from memctl.store import inbox, journal
from memctl.store.captures import Capture, Captures
from memctl.store.journal import Alert
from memctl.store.notes import Notebook
from memctl.store.snapshot import Commit
from memctl.store.store import Store
from memctl.text.phrases import counted

_Item = TypeVar("_Item")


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
        self._staff = Staff(store, assemble, self._report)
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
        if not real or not self._has_time():
            return plans
        with suppress(ModelError):  # Reported below, for each capture that it holds up.
            _, similarity = self._staff.for_capture(real[0].id)
            for note in self._steps("Reading notes", notes):
                similarity.profile(note.title, note.document.body, hold=True)
        for capture in self._steps("Filing captures", real):
            try:
                plans.append(librarian.plan(capture, *self._staff.for_capture(capture.id)))
            except ModelError as error:
                self._staff.count_failure(capture.id)
                self._remarks[capture.id] = "waits: a model failed"
                self._fail(str(error))
            else:
                aside = f"set aside from language models after {thresholds.MAX_TRIES} tries"
                self._remarks[capture.id] = aside if self._staff.is_set_aside(capture.id) else ""
        return plans

    def _merge(
        self, plans: list[Plan], tonight: list[Plan]
    ) -> dict[tuple[str | None, tuple[str, ...]], Draft]:
        """Drafts for the notes that tonight's captures leave untidy, by note and captures."""
        if (models := self._staff.for_merging()) is None:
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
            merged = merging.merge(proposal, *models, config.guard.floor, self._has_time)
            if merged.refusal:
                self._report.rejected.append(merged.refusal)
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
                self._staff.save_failures(waiting)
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
