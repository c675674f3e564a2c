"""The brief: what every agent reads first."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from memctl import thresholds
from memctl.errors import UnreadableError
from memctl.search.catalogue import Catalogue, Trap, catalogue
from memctl.store import files, journal, nights, pins
from memctl.store.snapshot import Snapshot, WorkTree
from memctl.store.store import Store
from memctl.text import marks, secrets
from memctl.text.document import Document
from memctl.text.encoding import decode, unix_newlines
from memctl.text.phrases import counted
from memctl.text.sentences import closing

_TITLE = "# Memory from memctl"
_HEADINGS = {"pinned line": "## Pinned", "trap": "## Traps", "note": "## Notes"}
_SIGNED = re.compile(rf"{_TITLE}\b.*|(?:- )?.* \[→ [^\n]+\]|_memctl: .*_")
_FRAME_BYTES, _FRAME_LINES = 460, 14  # Room for the headings and the closing lines.


@dataclass(frozen=True)
class Brief:
    """The hot layer of one project, or of all."""

    text: str
    left_out: dict[str, int]
    """How many did not fit: pinned lines, traps, notes."""


class _Budget:
    """The bytes and lines that are left."""

    def __init__(self, size: int, lines: int) -> None:
        self.size, self.lines = size, lines

    def take(self, lines: Iterable[str], *, gaps: bool = True) -> list[str]:
        """The lines that fit. Without `gaps`, stop at the first one that does not."""
        taken = []
        for line in lines:
            size = len(line.encode()) + 1
            if size <= self.size and self.lines > 0:
                self.size, self.lines = self.size - size, self.lines - 1
                taken.append(line)
            elif not gaps:
                break
        return taken


def brief(store: Store, view: Snapshot, project: str | None) -> Brief:
    """Pinned text, then traps, then pointers to notes, in whole lines within the limits."""
    found = catalogue(store, view, project)
    title = f"{_TITLE}: {project}" if project else _TITLE
    wanted = {
        "pinned line": _pinned(store, view, found, project),
        "trap": [_trap_line(trap) for trap in _ranked(found)],
        "note": [
            _signed(card.note.title, card.note.id)
            for card in sorted(found.cards, key=lambda card: card.note.project is None)
        ],
    }
    shown = _fit(wanted, thresholds.BRIEF_BYTES - _FRAME_BYTES - len(title.encode()))
    left_out = {kind: len(wanted[kind]) - len(shown[kind]) for kind in wanted}
    if closer := closing("\n".join(shown["pinned line"])):
        shown["pinned line"].append(closer)
    sections = ["\n".join([_HEADINGS[kind], *lines]) for kind, lines in shown.items() if lines]
    return Brief("\n\n".join([title, *sections, _footer(store, left_out)]) + "\n", left_out)


def refresh(store: Store) -> None:
    """Bring `hot/traps.md` up to date. It is derived, so a failure here loses nothing."""
    view = store.view()
    with suppress(OSError):
        if isinstance(view, WorkTree):
            text = brief(store, view, None).text.encode()
            if view.read(store.folders.brief) != text:
                files.write(view.root / store.folders.brief, text)


def without_echo(store: Store, text: str) -> str:
    """The text less the lines that came from a brief, so that memctl never learns them back."""
    lines = text.split("\n")
    if not any(_SIGNED.fullmatch(line.strip()) for line in lines):
        return text
    echoed = set(_HEADINGS.values())
    if any(line.startswith(_TITLE) for line in lines):
        view = store.view()
        echoed.update(filter(None, _pinned(store, view, catalogue(store, view, None), None)))
    kept = (line for line in lines if not _SIGNED.fullmatch(line.strip()))
    return "\n".join(line for line in kept if line.rstrip() not in echoed).strip()


def _fit(wanted: dict[str, list[str]], size: int) -> dict[str, list[str]]:
    """Pinned text goes first, but may not crowd the traps out."""
    lines, share = thresholds.BRIEF_LINES - _FRAME_LINES, thresholds.BRIEF_TRAP_SHARE
    reserved = _Budget(int(size * share), int(lines * share)).take(wanted["trap"])
    budget = _Budget(size, lines)
    budget.take(reserved)
    pinned = budget.take(wanted["pinned line"], gaps=False)
    chosen = {*reserved, *budget.take(line for line in wanted["trap"] if line not in reserved)}
    traps = [line for line in wanted["trap"] if line in chosen]
    return {"pinned line": pinned, "trap": traps, "note": budget.take(wanted["note"], gaps=False)}


def _pinned(store: Store, view: Snapshot, found: Catalogue, project: str | None) -> list[str]:
    texts = []
    for path, data in view.read_many(pins.hot_paths(view, store.folders, project)).items():
        try:
            body = Document.parse(decode(data)).body.strip()
        except UnreadableError as error:
            body = f"_memctl: {path} is {error.cause}._"
        is_shared = path == store.folders.pinned(None)
        texts.append(body if project or is_shared else f"### {path}\n{body}")
    for note in (card.note for card in found.cards if card.note.document.pinned):
        texts.append(f"### {note.title}\n{marks.uncited(note.document.body).strip()}")
    text = secrets.mask(unix_newlines("\n\n".join(filter(None, texts))))
    return [line.rstrip() for line in text.split("\n")] if text else []


def _ranked(found: Catalogue) -> list[Trap]:
    """Today's traps, then the rest; each the surest first. Of equals: the newest, the nearest."""
    unreviewed = (trap for trap in reversed(found.loose) if not trap.reviewed)
    today = sorted(unreviewed, key=lambda trap: -trap.weight)
    filed = sorted(
        (trap for trap in found.traps if trap.reviewed),
        key=lambda trap: (-trap.weight, trap.project is None),
    )
    once = {trap.text: trap for trap in [*today, *filed]}  # The reviewed one wins.
    return list(once.values())


def _trap_line(trap: Trap) -> str:
    lead = "" if trap.reviewed else "(unreviewed) "
    return _signed(lead + trap.text + "".join(f" ({it})" for it in trap.pending), trap.note)


def _signed(text: str, source: str) -> str:
    return f"- {secrets.mask(text)} [→ {source}]"


def _footer(store: Store, left_out: dict[str, int]) -> str:
    lines = []
    if missing := ", ".join(counted(number, kind) for kind, number in left_out.items() if number):
        lines.append(f"_memctl: left out for space: {missing}. See `memctl traps`, `memctl list`._")
    last = store.journal.get(nights.LAST_SUCCESS, "")
    night = f"last succeeded at {journal.local(last)}" if last else "has not yet succeeded here"
    if machine := nights.elsewhere(store):
        night = f"runs on {machine}"
    elif nights.is_overdue(store):
        night = f"is OVERDUE, and {night}; the owner should run `memctl doctor`"
    return "\n".join([*lines, f"_memctl: the night {night}. `memctl show ID` opens a note._"])
