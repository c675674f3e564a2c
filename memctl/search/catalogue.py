"""Each note's title and traps, worked out once for each version of its text."""

import json
from dataclasses import dataclass

from memctl.store import names
from memctl.store.captures import Capture, Captures
from memctl.store.notes import Note, Notebook, Problem
from memctl.store.snapshot import Snapshot
from memctl.store.store import Store
from memctl.text.document import Document
from memctl.text.traps import traps


@dataclass(frozen=True)
class Trap:
    """A warning, and where it stands."""

    note: str
    """A note's id, or a pending capture's."""
    text: str
    project: str | None
    reviewed: bool = True


@dataclass(frozen=True)
class Card:
    """What a listing needs to know about a note."""

    note: Note
    traps: list[Trap]


@dataclass(frozen=True)
class Catalogue:
    """What reaches one project, or all of them."""

    cards: list[Card]
    pending: list[Capture]
    problems: list[Problem]

    @property
    def traps(self) -> list[Trap]:
        """The notes' traps, then those of the captures that wait."""
        filed = [trap for card in self.cards for trap in card.traps]
        return filed + [trap for capture in self.pending for trap in traps_of(capture)]


def traps_of(capture: Capture) -> list[Trap]:
    """The traps in a capture that nobody has reviewed yet."""
    return [Trap(capture.id, text, capture.project, False) for text in traps(capture.entry)]


def catalogue(store: Store, view: Snapshot, project: str | None) -> Catalogue:
    """Read the notes and pending captures that reach a project."""
    notebook = Notebook(view, store.folders)
    notes, problems = notebook.read(notebook.ids(project))
    found = store.cache.many("traps/1", [note.text for note in notes], _traps)
    cards = [
        Card(note, [Trap(note.id, text, note.project) for text in json.loads(texts)])
        for note, texts in zip(notes, found, strict=True)
    ]
    pending = Captures(view, store.folders).pending()
    return Catalogue(cards, [c for c in pending if names.in_scope(c.project, project)], problems)


def _traps(text: str) -> bytes:
    return json.dumps(traps(Document.parse(text).body)).encode()
