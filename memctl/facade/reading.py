"""Looking at notes, captures and the state of the store."""

from __future__ import annotations

from typing import Any

from memctl.facade.client import Client
from memctl.filing.casebook import Case, Casebook
from memctl.night.status import Status, status
from memctl.search import catalogue, provenance
from memctl.search.pending import Pending, pending
from memctl.store import keys, nights
from memctl.store.captures import Capture
from memctl.store.git import Git
from memctl.store.notes import Note


class Reading(Client):
    """Nothing here changes a file."""

    def get(self, id: str) -> Note | Capture:
        """A note or a capture. A note may also be named as a wiki link would name it."""
        notebook = self._notebook()
        found = self._captures().get(id)
        return found or notebook.require(notebook.find(id) or notebook.resolve(id) or id)

    def links(self, note: Note) -> dict[str, str | None]:
        """The note that each of a note's wiki links leads to."""
        notebook = self._notebook()
        return {link: notebook.resolve(link, note.project) for link in note.links}

    def lookup(self, key: str, project: str | None = None) -> list[Capture]:
        """What a key holds: one value, or with no project, perhaps one for each project."""
        return keys.value(self._captures(), project, key)

    def keys(self, prefix: str = "", project: str | None = None) -> list[Capture]:
        """The current value of every key that starts so, in order."""
        return keys.values(self._captures(), project, prefix)

    def disputes(self, id: str) -> list[Pending]:
        """The corrections to a note or capture that wait for review."""
        return [request for request in pending(self._captures()) if id in request.about]

    def history(self, id: str) -> list[Capture]:
        """A capture's chain of corrections, or all of a note's captures, oldest first."""
        captures = self._captures()
        if found := captures.get(id):
            return provenance.chain(captures, found)
        forgotten = self._requests().forgotten_note(id)
        note = None if forgotten else self._notebook().require(id)
        return provenance.of_note(captures, note.id if note else id, note)

    def why(self, note: str, line: int | str | None = None) -> list[provenance.Origin]:
        """Where a note's sentences came from: all, or those on a line or with some words."""
        checkout = self.store.checkout()
        git = Git(checkout) if checkout else None
        return provenance.origins(git, self._captures(), self._notebook().require(note), line)

    def catalogue(self, project: str | None = None) -> catalogue.Catalogue:
        """The notes, traps and pending captures that reach a project; all of them for None."""
        return catalogue.catalogue(self.store, self._view(), project)

    def status(self) -> Status:
        """Counts, the last night, and whatever needs the owner."""
        return status(self.store, self._caller)

    def nights(self) -> list[dict[str, Any]]:
        """The nights that ran on this machine, oldest first."""
        self._caller.check_unconfined("read the log")
        return nights.past(self.store)

    def alerts(self) -> list[dict[str, Any]]:
        """This machine's alerts, oldest first."""
        self._caller.check_unconfined("read the alerts")
        return self.store.journal.get("alerts", [])

    def cases(self, capture: str) -> list[Case]:
        """The numbers by which this machine's nights have filed a capture."""
        seen = self._caller.projects is None  # They name notes of any project.
        return Casebook(self.store.journal).of(self.get(capture).id) if seen else []
