"""Proposals, and the decisions on them."""

from __future__ import annotations

from collections.abc import Sequence

from memctl.errors import MemctlError
from memctl.facade.client import Client
from memctl.review import decisions, propose, undo
from memctl.review.branch import Branch
from memctl.review.proposal import Proposal, Refusal
from memctl.store.captures import Capture
from memctl.store.notes import project_of


class Reviewing(Client):
    """Anybody may propose; only the owner decides."""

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
