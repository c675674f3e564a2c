"""The night's work on notes that no capture has touched: housekeeping, then memory care."""

from memctl import names
from memctl.errors import ModelError
from memctl.night.budget import Budget
from memctl.night.care import Care, Cared
from memctl.night.housekeeping import Housekeeper
from memctl.night.report import Report
from memctl.night.staff import Staff
from memctl.review.decisions import rejected
from memctl.review.desk import Desk
from memctl.review.plan import Plan
from memctl.store.journal import Alert
from memctl.store.notes import Notebook, project_of
from memctl.store.snapshot import Commit
from memctl.store.store import Store

_TIDIED = "tidied"


class Upkeep:
    """Plans for whole notes. Nothing that the owner has rejected is planned again."""

    def __init__(self, store: Store, main: Commit, staff: Staff, report: Report) -> None:
        self._store = store
        self._main = main
        self._staff = staff
        self._report = report
        self._notebook = Notebook(main, store.folders)
        self._rejected = rejected(store)
        self._unseen = self._changed_notes()

    def plans(self, desk: Desk, budget: Budget) -> list[Plan]:
        """What to propose, beside all that is on the desk."""
        plans = self._tidy(desk, budget) if self._unseen else []
        if self._store.config.care.enabled:
            plans += self._care(desk, budget.share(self._store.config.care.minutes * 60))
        return plans

    def save(self) -> None:
        """Once the plans are on the branch, record how far the housekeeping has come."""
        self._store.journal.put(_TIDIED, {"main": self._main.id, "unseen": self._unseen})

    def _changed_notes(self) -> list[str]:
        last = self._store.journal.get(_TIDIED, {})
        since = last and self._store.git.resolve(last["main"])
        if not since:
            return self._notebook.ids()
        changed = map(
            self._notebook.id_at, self._store.git.changed(since, self._main.id, only="AM")
        )
        return list(dict.fromkeys([*filter(None, changed), *last["unseen"]]))

    def _tidy(self, desk: Desk, budget: Budget) -> list[Plan]:
        projects = {names.fold(project_of(id) or "") for id in self._unseen}
        ids = (id for id in self._notebook.ids() if names.fold(project_of(id) or "") in projects)
        limit = self._store.config.night.split_bytes
        keeper = Housekeeper(self._notebook.read(ids)[0], desk, limit, self._staff.similarity)
        try:
            return keeper.look_over(self._unseen, self._rejected, budget)
        except ModelError as error:
            self._report.notices.append(f"Notes were not compared for duplicates. {error}")
            return [it.plan for it in desk.proposals if it.plan.tidy and not it.captures]

    def _care(self, desk: Desk, budget: Budget) -> list[Plan]:
        care, found = Care(self._store, dry_run=self._report.dry_run), Cared()
        busy = {proposal.note for proposal in desk.proposals}
        free = (id for id in self._notebook.ids() if id not in busy)
        sample = care.sample(self._notebook.read(free)[0])
        try:
            if sample and (writer := self._staff.writer()):
                care.read(sample, writer, budget, found)
            elif sample:
                found.notices.append("Memory care needs a writer. `memctl model pull` gets one.")
        except ModelError as error:
            self._report.fail(f"Memory care stopped. {error}")
        self._report.notices += found.notices
        if found.doubts and not self._report.dry_run:
            self._store.alert(Alert("doubt", "Memory care has doubts.", tuple(found.doubts)))
        self._report.notices += found.doubts
        return [plan for plan in found.plans if plan.id not in self._rejected]
