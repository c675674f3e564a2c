"""The state of a store at a glance."""

from dataclasses import dataclass
from typing import Any

from memctl import names
from memctl.night.report import Outcome
from memctl.review.branch import Branch
from memctl.search.catalogue import catalogue
from memctl.store import inbox
from memctl.store.caller import Caller
from memctl.store.captures import Captures
from memctl.store.notes import Problem
from memctl.store.snapshot import WorkTree
from memctl.store.store import Store
from memctl.text.phrases import counted

_RECENT_ALERTS = 5


@dataclass(frozen=True)
class Status:
    """What `memctl status` shows."""

    store: str
    main: str
    notes: int
    traps: int
    pending: int
    uncommitted: int
    proposals: int
    last_night: dict[str, Any] | None
    last_success: str | None
    alerts: list[dict[str, Any]]
    problems: list[Problem]
    """Files that are skipped or only partly read."""
    faults: list[str]
    """What needs the owner, each with its cure."""

    @property
    def healthy(self) -> bool:
        """Whether nothing needs the owner."""
        return not self.faults


def status(store: Store, caller: Caller) -> Status:
    """Look the store over. Nothing is changed."""
    view, branch = caller.view(store.view(), store.folders), Branch(store)
    whole = caller.projects is None  # Alerts and errors quote any project's text.
    found = catalogue(store, view, None)
    captured = set(map(Captures(view, store.folders).inbox_path, (c.id for c in found.pending)))
    strays = [
        Problem(path, "not a capture, so the night leaves it; pipe it to `memctl remember`")
        for path in view.paths(store.folders.inbox)
        if names.is_markdown(path) and path not in captured
    ]
    uncommitted = len(inbox.waiting(store, view)) if isinstance(view, WorkTree) else 0
    last_night = next(reversed(store.journal.get("nights", [])), None) if whole else None
    faults = [str(obstacle)] if (obstacle := branch.obstacle()) else []
    if uncommitted:
        faults.append(
            f"{counted(uncommitted, 'capture')} saved but not committed. "
            "The next `remember` or night commits them, once git allows it."
        )
    if last_night and last_night["outcome"] == Outcome.FAILED:
        faults.append(" ".join(["The last night failed.", *last_night["errors"]]))
    return Status(
        store=str(store.root),
        main=store.main,
        notes=len(found.cards),
        traps=len(found.traps),
        pending=len(found.pending),
        uncommitted=uncommitted,
        proposals=sum(it.is_within(caller) for it in branch.current().proposals),
        last_night=last_night,
        last_success=store.journal.get("last-success", "") or None,
        alerts=store.journal.get("alerts", [])[-_RECENT_ALERTS:] if whole else [],
        problems=[*found.problems, *strays],
        faults=faults,
    )
