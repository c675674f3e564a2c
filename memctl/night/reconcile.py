"""Archived does not mean filed: a conflict resolved with "ours" keeps the move, not the line."""

from memctl.review import commits
from memctl.store.captures import Capture, Captures
from memctl.store.journal import Alert
from memctl.store.snapshot import Commit
from memctl.store.store import Store
from memctl.text.phrases import counted


def missing(store: Store, main: Commit) -> list[Capture]:
    """Captures archived as filed since the last check, that no note holds."""
    archive, checked = store.folders.archive, store.journal.get("checked", "")
    known = checked and store.git.resolve(checked)
    paths = store.git.changed(known, main.id, archive, only="A") if known else main.paths(archive)
    captures = Captures(main, store.folders)
    guarded = set(store.journal.get("accepted", []))  # If one of these is gone, the owner took it.
    return captures.unheld(it for it in captures.at(paths) if it.id not in guarded)


def reopen_missing(store: Store) -> list[str]:
    """Put such captures back in the inbox, alert, and return their ids."""
    main = store.tip()
    lost = missing(store, main)
    if lost:
        captures = Captures(main, store.folders)
        changes = {path: data for c in lost for path, data in captures.reopen(c).items()}
        what = f"{counted(len(lost), 'capture')} that never reached a note"
        quotes = tuple(f"{capture.note}: {capture.text}" for capture in lost)
        store.journal.alert(Alert("missing", f"Reopened {what}.", quotes))
        store.commit(changes, commits.message(f"Reopen {what}", decision="reopen"))
    store.journal.put("checked", store.tip().id if lost else main.id)
    store.journal.put("accepted", [])
    return [capture.id for capture in lost]
