"""A change that waits for the owner."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum

from memctl.guard import Verdict, Violation
from memctl.guard.changeset import Edit
from memctl.review.plan import Plan
from memctl.store.caller import Caller
from memctl.store.captures import Capture
from memctl.store.git import Changes
from memctl.store.notes import project_of


class Kind(StrEnum):
    """What a proposal does, from the riskiest to the plainest."""

    FLAG = "flag"
    RETIRE = "retire"
    FORGET = "forget"
    SUPERSEDE = "supersede"
    CORRECT = "correct"
    LESSON = "lesson"
    REWRITE = "rewrite"
    COMBINE = "combine"
    SPLIT = "split"
    MERGE = "merge"
    RESTORE = "restore"
    SCRAP = "scrap"
    CREATE = "create"
    KEEP = "keep"
    DUPLICATE = "duplicate"
    APPEND = "append"


@dataclass(frozen=True)
class Proposal:
    """A plan applied to main, which has passed the guard."""

    plan: Plan
    kind: Kind
    changes: Changes
    captures: list[Capture]
    path: str = ""
    before: str = ""
    after: str = ""
    verdict: Verdict = field(default_factory=lambda: Verdict(1.0, []))
    duplicates: frozenset[str] = frozenset()
    """The captures that add no line, because the note says the same already."""
    remarks: tuple[str, ...] = ()
    others: tuple[Edit, ...] = ()
    """The other notes that give or take text."""

    @property
    def id(self) -> str:
        """Its name, which stays the same across rebuilds."""
        return self.plan.id

    @property
    def note(self) -> str | None:
        """The note that it changes."""
        return self.plan.note

    @property
    def edits(self) -> list[Edit]:
        """Each note that changes."""
        own = Edit(self.path, self.before, self.after)
        return [edit for edit in (own, *self.others) if edit.old != edit.new]

    @property
    def is_plain(self) -> bool:
        """Whether it only appends captures word for word, with nothing to remark on."""
        return self.kind is Kind.APPEND and not self.remarks

    @property
    def safety(self) -> tuple[int, bool]:
        """Sorts what needs the closest look first. A question ranks with the merges."""
        kind = Kind.MERGE if self.plan.choices else self.kind
        return list(Kind).index(kind), not self.remarks

    def is_within(self, caller: Caller) -> bool:
        """Whether the caller can see its note and all of its captures."""
        projects = [capture.project for capture in self.captures]
        return all(map(caller.sees, projects + ([project_of(self.note)] if self.note else [])))

    @property
    def revision(self) -> str:
        """Changes whenever what would be accepted does."""
        return hashlib.sha256(repr(sorted(self.changes.items())).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Refusal:
    """A draft that did not reach the branch: the guard's violations, or another reason."""

    note: str
    violations: list[Violation]
    reason: str = ""
    draft: str = ""
