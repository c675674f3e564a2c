"""Reversing the last accept, whether memctl or a plain git merge made it."""

from collections.abc import Iterator
from dataclasses import dataclass

from memctl import thresholds
from memctl.errors import MemctlError
from memctl.review import commits
from memctl.review.decisions import deciding
from memctl.store.captures import Capture, Captures, Status
from memctl.store.git import Changes, Logged
from memctl.store.notes import Notebook
from memctl.store.snapshot import Commit
from memctl.store.store import Store
from memctl.text.encoding import decode_utf8
from memctl.text.phrases import counted


@dataclass(frozen=True)
class Undone:
    """What an undo put back."""

    notes: list[str]
    captures: list[str]


@dataclass(frozen=True)
class _Accept:
    """A stretch of main that brought proposals in."""

    before: Commit
    after: Commit
    logged: list[Logged]
    """Its commits, oldest first. After a squash they no longer say what the plans were."""


def undo(store: Store) -> Undone:
    """Add a commit that restores the notes, and put their captures up for review again."""
    with deciding(store) as plans:
        main = store.tip()
        accept = next(_accepts(store, main), None)
        if accept is None:
            raise MemctlError("There is no accept to undo.")
        accepted = list(filter(None, (commits.to_plan(store, commit) for commit in accept.logged)))
        settled = _settled(store, accept.before.id, accept.after)
        named = [*(plan.note for plan in accepted), *(capture.note for capture in settled)]
        changes: dict[str, bytes | None] = {}
        notes = []
        notebook = Notebook(accept.after, store.folders)
        for note in sorted(set(filter(None, named))):
            restored = _restore(store, accept, main, notebook.path(note))
            notes += [note] if restored else []
            changes |= restored
        captures = Captures(main, store.folders)
        reopened = captures.at(captures.archive_path(capture.id) for capture in settled)
        for capture in reopened:
            changes |= captures.reopen(capture)
        subject = f"Undo the accept of {counted(len(notes), 'note')}"
        store.commit(changes, commits.message(subject, undo=accept.after.id))
        plans[:0] = accepted
    return Undone(notes, [capture.id for capture in reopened])


def _accepts(store: Store, main: Commit) -> Iterator[_Accept]:
    """The accepts that have not been undone, newest first."""
    line = "--first-parent", f"--max-count={thresholds.UNDO_DEPTH}", main.id
    history = store.git.log(*line)
    archiving = set(store.git.run("rev-list", *line, "--", store.folders.archive).split())
    undone: set[str] = set()
    at = 0
    while at < len(history) and history[at].parents:
        newest, marks = history[at], commits.trailers(history[at])
        at += 1
        while marks["base"] and commits.trailers(history[at])["base"] == marks["base"]:
            at += 1
        undone.update(marks["undo"])
        may_be = marks["proposal"] or newest.id in archiving or len(newest.parents) > 1
        if newest.id in undone or not may_be:
            continue
        before, after = history[at - 1].parents[0], Commit(store.git, newest.id)
        logged = store.git.log("--reverse", f"{before}..{newest.id}")
        if any(commits.trailers(c)["proposal"] for c in logged) or _settled(store, before, after):
            yield _Accept(Commit(store.git, before), after, logged)


def _settled(store: Store, before: str, after: Commit) -> list[Capture]:
    """The captures that an accept archived between two commits."""
    added = store.git.changed(before, after.id, store.folders.archive, only="A")
    return [c for c in Captures(after, store.folders).at(added) if c.status != Status.REJECTED]


def _restore(store: Store, accept: _Accept, main: Commit, path: str) -> Changes:
    """Take the accept's change back out of one note, keeping what was edited since."""
    before, after, now = (commit.read(path) for commit in (accept.before, accept.after, main))
    if before == after or now is None:
        return {}
    if now == after:
        return {path: before}
    old, accepted, current = (decode_utf8(data or b"") for data in (before, after, now))
    if old and current.startswith(accepted):
        return {path: (old + current[len(accepted) :]).encode()}
    merged = store.git.merge_text(accepted, current, old)
    if merged is None:
        raise MemctlError(
            f"{path} was edited after that accept, in the same place, so undo would lose the edit.",
            "Take the lines out by hand.",
        )
    return {path: merged.encode()}
