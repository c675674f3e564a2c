"""Reversing the last accept. Only what its proposals changed is taken back."""

from dataclasses import dataclass

from memctl.errors import MemctlError
from memctl.review import commits
from memctl.review.accepts import Accepts
from memctl.review.decisions import deciding
from memctl.store.captures import Captures
from memctl.store.git import Changes, Git, Logged
from memctl.store.history import renamed
from memctl.store.notes import Notebook
from memctl.store.snapshot import Commit, Overlay
from memctl.store.store import Store
from memctl.text.encoding import decode_utf8
from memctl.text.phrases import counted


@dataclass(frozen=True)
class Undone:
    """What an undo put back."""

    notes: list[str]
    captures: list[str]


def undo(store: Store) -> Undone:
    """Add a commit that restores the notes, and put their captures up for review again."""
    with deciding(store) as plans:
        main = store.tip()
        accept = Accepts(store, main).last()
        if accept is None:
            raise MemctlError("There is no accept to undo.")
        files, changes = Overlay(main), dict[str, bytes | None]()
        for commit in reversed(accept.proposals):
            for path in store.git.changed(commit.parents[0], commit.id):
                if not store.folders.is_own(path):
                    today = renamed(path, accept.later)
                    changes |= _reverse(store.git, commit, path, today, files.read(today))
                    files.apply(changes)
        notes = sorted(filter(None, map(Notebook(main, store.folders).id_at, changes)))
        accepted = list(filter(None, (commits.to_plan(store, it) for it in accept.proposals)))
        captures = Captures(main, store.folders)
        reopened = captures.at(captures.archive_path(id) for it in accepted for id in it.captures)
        for capture in reopened:
            changes |= captures.reopen(capture)
        subject = f"Undo the accept of {counted(len(notes), 'note')}"
        store.commit(changes, commits.message(subject, undo=accept.id))
        ids = [capture.id for capture in reopened]
        store.journal.put(
            "accepted", [id for id in store.journal.get("accepted", []) if id not in ids]
        )
        plans[:0] = accepted
    return Undone(notes, ids)


def _reverse(git: Git, commit: Logged, path: str, today: str, now: bytes | None) -> Changes:
    """Take one commit's change back out of a note, keeping whatever else has been written."""
    before, after = (Commit(git, id).read(path) for id in (commit.parents[0], commit.id))
    if now in (None, before):
        return {}
    if now == after:
        return {today: before}
    old, accepted, current = (decode_utf8(data or b"") for data in (before, after, now))
    if old and current.startswith(accepted):
        return {today: (old + current[len(accepted) :]).encode()}
    merged = git.merge_text(accepted, current, old)
    if merged is None:
        raise MemctlError(
            f"{today} was edited after that accept, in the same place: undo would lose the edit.",
            "Take the lines out by hand.",
        )
    return {today: merged.encode()}
