"""The JSON shapes of things. Scripts rely on these keys: add to them, never rename."""

from dataclasses import asdict
from typing import Any

from memctl.guard import Verdict
from memctl.night.report import Report
from memctl.review.proposal import Proposal
from memctl.store.captures import Capture
from memctl.store.notes import Note

Json = dict[str, Any]


def note(it: Note) -> Json:
    """A note, less its text."""
    pinned = it.document.pinned
    return {
        "id": it.id,
        "path": it.path,
        "title": it.title,
        "project": it.project,
        "pinned": pinned,
    }


def capture(it: Capture) -> Json:
    """A capture."""
    keys = "id", "text", "project", "trap", "created", "status", "state", "note", "author"
    labels = "kind", "outcome", "branch", "key", "expires", "supersedes", "superseded_by", "action"
    return {
        **{key: getattr(it, key) for key in keys},
        **{key: it.document.strings(key) for key in ("tags", "tools", "labels", "when")},
        **{key: it.document.string(key) or None for key in labels},
    }


def verdict(it: Verdict) -> Json:
    """A guard's verdict."""
    return {"ok": it.ok, **asdict(it)}


def proposal(it: Proposal) -> Json:
    """A proposal, less its text."""
    return {
        "id": it.id,
        "note": it.note,
        "kind": it.kind,
        "revision": it.revision,
        "captures": [capture.id for capture in it.captures],
        "retained": it.verdict.retained,
        "traps_kept": it.verdict.traps_kept,
        "remarks": it.remarks,
        "choices": it.plan.choices,
        "related": it.plan.related or None,
        "plain": it.is_plain,
    }


def report(it: Report) -> Json:
    """A night's report."""
    keys = (
        *("outcome", "dry_run", "model", "models", "captures", "reopened", "harvested", "lost"),
        *("lessons", "skills", "problems", "notices"),
    )
    return {
        **{key: getattr(it, key) for key in keys},
        "proposals": list(map(proposal, it.proposals)),
        "approved": list(map(proposal, it.approved)),
        "rejected": [
            {"note": refusal.note, "violations": refusal.violations, "reason": refusal.reason}
            for refusal in it.rejected
        ],
        "errors": it.errors,
        "seconds": round(it.seconds, 1),
    }
