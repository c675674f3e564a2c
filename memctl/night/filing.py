"""Choosing the note that a capture belongs in, if there is one.

Embeddings make a shortlist. The scorer then says how likely the capture is as the next update of
each note on it. Some note always comes first, so a join needs a clear lead over the runner-up.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from memctl import thresholds
from memctl.models.roles import Scorer, Vectors
from memctl.search.vectors import Similarity
from memctl.store.cache import Cache
from memctl.store.captures import Capture
from memctl.store.notes import Note
from memctl.text import marks, repeats, secrets

# Stands in for the runner-up where there are too few notes to compare.
_BACKGROUND = (
    "# Odds and ends\n\nThe release went out on Thursday after the review. Two tests were flaky on "
    "the build server, so I raised the timeout in the config file and ran them again. The logs "
    "showed nothing unusual. The database backup finished overnight, and the new page is still "
    "waiting for copy. A customer asked about the API and I sent a link to the docs.\n\nUpdate:"
)


class Candidate(NamedTuple):
    """A note on a capture's shortlist."""

    similarity: float
    note: Note


class Filer:
    """Finds a capture's note."""

    def __init__(self, similarity: Similarity, cache: Cache) -> None:
        self._similarity = similarity
        self._cache = cache

    def home(self, capture: Capture, notes: Iterable[Note], scorer: Scorer | None) -> Note | None:
        """The note that the capture repeats or clearly continues."""
        vector = self._similarity.vector(capture.text)
        ranked = (
            Candidate(self._similarity.to_note(vector, note.title, note.document.body), note)
            for note in notes
        )
        shortlist = sorted(ranked, key=lambda it: -it.similarity)[: thresholds.SHORTLIST]
        for _, note in shortlist:
            if repeats.repeats(capture.entry, note.document.body):
                return note
        if not shortlist or shortlist[0].similarity < thresholds.SHORTLIST_SIMILARITY:
            return None
        if scorer and (scores := self._scores(scorer, capture, vector, shortlist)):
            agree = scores[0] == max(scores)
            close = agree and shortlist[0].similarity >= thresholds.CLOSE_SIMILARITY
            margin = thresholds.CLOSE_JOIN_MARGIN if close else thresholds.JOIN_MARGIN
            return _clear_winner(shortlist, scores, margin)
        if shortlist[0].similarity < thresholds.JOIN_SIMILARITY:
            return None
        scores = [candidate.similarity for candidate in shortlist]
        scores += [thresholds.BACKGROUND_SIMILARITY] * (len(shortlist) < thresholds.SHORTLIST)
        return _clear_winner(shortlist, scores, thresholds.JOIN_SIMILARITY_MARGIN)

    def _scores(
        self, scorer: Scorer, capture: Capture, vector: Vectors, shortlist: list[Candidate]
    ) -> list[float] | None:
        """A score for each candidate, then any for the background. None if one does not fit."""
        rivals = [(similarity, self._context(note, vector)) for similarity, note in shortlist]
        if len(rivals) < thresholds.SHORTLIST:
            rivals.append((thresholds.BACKGROUND_SIMILARITY, _BACKGROUND))
        scores = []
        for similarity, context in rivals:
            likelihood = self._likelihood(scorer, context, f" {capture.text}")
            if likelihood is None:
                return None
            scores.append(likelihood + thresholds.SIMILARITY_WEIGHT * similarity)
        return scores

    def _likelihood(self, scorer: Scorer, context: str, text: str) -> float | None:
        found: float | None = json.loads(
            self._cache.one(
                f"likelihood/1/{scorer.name}",
                f"{context}\0{text}",
                lambda: json.dumps(scorer.likelihood(context, text)).encode(),
            )
        )
        return found

    def _context(self, note: Note, vector: Vectors) -> str:
        """The note as the start of a text that the capture might continue."""
        body = marks.uncited(note.document.body).strip().removeprefix(f"# {note.title}")
        best, *others = _passages(body.strip())
        if others:
            best = max([best, *others], key=lambda it: float(self._similarity.vector(it) @ vector))
        return secrets.mask(f"# {note.title}\n\n{best}\n\nUpdate:")


def _clear_winner(shortlist: list[Candidate], scores: list[float], margin: float) -> Note | None:
    best, runner_up = sorted(scores, reverse=True)[:2]
    at = scores.index(best)
    return shortlist[at].note if at < len(shortlist) and best - runner_up > margin else None


def _passages(body: str) -> list[str]:
    """The body in pieces that the scorer can read, cut at line ends where there are any."""
    size = thresholds.PASSAGE_CHARS
    passages = [""]
    for line in body.splitlines(keepends=True):
        for piece in (line[at : at + size] for at in range(0, len(line), size)):
            if len(passages[-1]) + len(piece) > size:
                passages.append("")
            passages[-1] += piece
    return [passage.strip() for passage in passages]
