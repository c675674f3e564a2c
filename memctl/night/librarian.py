"""Turning each capture into a plan."""

from collections.abc import Iterable

from memctl.guard import check_rewrite
from memctl.models.crew import Crew
from memctl.night import titles
from memctl.night.filing import Filer
from memctl.review.decisions import title_for
from memctl.review.desk import Desk
from memctl.review.plan import Plan
from memctl.review.proposal import Kind
from memctl.search.vectors import Similarity
from memctl.store import names
from memctl.store.cache import Cache
from memctl.store.captures import Capture
from memctl.store.notes import Note, project_of
from memctl.text import entries, repeats
from memctl.text.phrases import opening_words


class Librarian:
    """Files captures one by one. A note that it starts is a candidate for the later ones."""

    def __init__(self, notes: Iterable[Note], desk: Desk, cache: Cache) -> None:
        """`notes` are main's: a note is judged by what its owner accepted, not by what waits."""
        self._cache = cache
        self._notebook = desk.notebook
        self._notes = {note.id: note for note in notes}
        self._placed: list[tuple[Capture, str]] = []
        for proposal in desk.proposals:
            if proposal.note and proposal.plan.purpose == "file":
                self._placed += ((capture, proposal.note) for capture in proposal.captures)
            if proposal.note and proposal.kind is Kind.CREATE:
                self._notes[proposal.note] = Note(proposal.note, proposal.path, proposal.after)

    def candidates(self, capture: Capture) -> list[Note]:
        """The notes that a capture could join."""
        return [note for note in self._notes.values() if _may_join(capture, note.id)]

    def plan(self, capture: Capture, crew: Crew, similarity: Similarity) -> Plan:
        """Where a capture should go."""
        plan = self._choose(capture, crew, similarity)
        assert plan.note
        self._placed.append((capture, plan.note))
        if plan.note not in self._notes:
            text = entries.append(plan.blank_note, [capture.entry])
            self._notebook.reserve(plan.note)
            self._notes[plan.note] = Note(plan.note, self._notebook.path(plan.note), text)
        return plan

    def _choose(self, capture: Capture, crew: Crew, similarity: Similarity) -> Plan:
        chosen = self._notes.get(capture.moved_to or "")
        if capture.moved_to and not (chosen and chosen.document.pinned):
            return Plan.filing(capture.id, capture.moved_to, title_for(capture.moved_to))
        for earlier, note in self._placed:
            if _may_join(capture, note) and repeats.repeats(capture.entry, earlier.entry):
                return Plan.filing(capture.id, note)
        home = Filer(similarity, self._cache).home(capture, self.candidates(capture), crew.scorer)
        if home is None:
            return self._new_note(capture, crew)
        if _takes(home, capture) or repeats.repeats(capture.entry, home.document.body):
            return Plan.filing(capture.id, home.id)
        for companion in self.candidates(capture):
            linked = companion.document.string("related") == f"[[{home.id}]]"
            if linked and _takes(companion, capture):
                return Plan.filing(capture.id, companion.id)
        return self._new_note(capture, crew, related=home.id)

    def _new_note(self, capture: Capture, crew: Crew, related: str = "") -> Plan:
        title = titles.title(capture.text, crew.writer)
        if namesake := self._notebook.twin(self._notebook.id_for(capture.project, title)):
            title, related = opening_words(capture.text), related or namesake
        ids = self._notebook.unused_ids(capture.project, title)
        return Plan.filing(capture.id, next(filter(capture.may_go_to, ids)), title, related)


def _may_join(capture: Capture, note: str) -> bool:
    return names.in_scope(project_of(note), capture.project) and capture.may_go_to(note)


def _takes(note: Note, capture: Capture) -> bool:
    """Whether the guard would let the capture be appended: not if the note is pinned, say."""
    appended = entries.append(note.text, [capture.entry])
    return check_rewrite(note.text, appended, sources=[capture.entry]).ok
