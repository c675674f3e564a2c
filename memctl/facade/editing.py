"""Changing the record."""

from __future__ import annotations

from pathlib import Path

from memctl.facade.client import Client
from memctl.filing.casebook import Casebook
from memctl.review import importer, purge
from memctl.review.requests import Requested
from memctl.store import inbox, pins


class Editing(Client):
    """An agent's request is a proposal, unless it is about its own unfiled capture."""

    def import_notes(self, path: Path | str, project: str | None = None) -> importer.Imported:
        """Copy markdown into the record, under `project/` if one is given."""
        with self._changing("import"):
            return importer.import_notes(self.store, Path(path), project)

    def pin(self, note: str, *, pinned: bool = True) -> str:
        """Put a whole note in the brief and out of the night's reach, or release it."""
        with self._changing("pin or unpin"):
            return pins.pin_note(self.store, note, pinned=pinned)

    def pin_line(self, text: str, project: str | None = None, *, pinned: bool = True) -> str:
        """Add a line to the top of the brief, or take it out. Returns the file that holds it."""
        with self._changing("pin or unpin"):
            return pins.pin_line(self.store, inbox.check_text(text), project, pinned=pinned)

    def configure(self, table: str, key: str, value: str | bool) -> None:
        """Change one setting of memctl.toml."""
        with self._changing("change a setting"):
            self.store.configure(table, key, value)

    def correct(self, id: str, text: str, *, old: str | None = None) -> Requested:
        """Supersede a capture, or the sentence of a note that has the words `old`."""
        with self._changing():
            return self._requests().correct(id, inbox.check_text(text), old)

    def forget(
        self, id: str, *, old: str | None = None, by: str | None = None, reason: str = ""
    ) -> Requested:
        """Hide a capture, a note, or a note's sentence. `by` names what replaces it."""
        with self._changing():
            return self._requests().forget(id, old, by, reason, flag=False)

    def flag(self, id: str, reason: str, *, old: str | None = None) -> Requested:
        """Ask the owner to look at something that should not be here."""
        with self._changing():
            return self._requests().forget(id, old, None, inbox.check_text(reason), flag=True)

    def restore(self, id: str) -> Requested:
        """Bring back a capture that is out of recall, or a forgotten note."""
        with self._changing():
            return self._requests().restore(id)

    def purge(self, id: str) -> purge.Purged:
        """Remove a capture or a note for good. Git's history still holds it."""
        with self._changing("purge"):
            target = self._captures().get(id) or self._requests().forgotten_note(id)
            purged = purge.purge(self.store, target or self._notebook().require(id))
            Casebook(self.store.journal).forget(purged.captures, self._notebook())
            return purged
