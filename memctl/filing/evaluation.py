"""Measuring filing on labelled captures. Each is judged as if it were the night's only one."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memctl import names, thresholds
from memctl.errors import MemctlError
from memctl.filing import calibration, gate, shelf
from memctl.filing.examiner import Examiner
from memctl.filing.filer import examine
from memctl.filing.shelf import Volume
from memctl.filing.verdicts import Candidate, Decision, decide
from memctl.filing.weights import Lesson, Weights
from memctl.models.crew import Crew
from memctl.progress import Progress
from memctl.search.vectors import Similarity
from memctl.store.cache import Cache
from memctl.store.captures import Capture
from memctl.store.notes import Note

NEW, SCRAP = "new", "scrap"
UNTRAINED = Weights({"bias": 0, "label": 2, "time": 0.5}, {"bias": 0, "label": 2, "time": 0.5})
"""Labels and time words are too rare to learn from a small set, so they start with some weight."""


@dataclass(frozen=True)
class Sample:
    """A capture, and where it belongs: a note's id, `new` or `scrap`."""

    capture: Capture
    expect: str


@dataclass(frozen=True)
class Examined:
    """A sample with its signals."""

    expect: str
    is_scrap: bool
    candidates: list[Candidate]

    @property
    def lesson(self) -> Lesson:
        """What there is to learn from it."""
        return Lesson(self.candidates, {it.note: it.note == self.expect for it in self.candidates})


@dataclass(frozen=True)
class Figures:
    """Shares of all the captures. A question counts as starting a new note."""

    right: float
    wrong_joins: float
    asks: float
    confusion: dict[str, dict[str, int]]
    """By where a capture belongs, then by what was decided."""


def parse(text: str) -> list[Sample]:
    """Samples from JSON Lines."""
    samples = []
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        try:
            if row := line.strip() and json.loads(line):
                capture = Capture.create(row["text"].strip(), row.get("project"), trap=False)
                samples.append(Sample(capture, row["expect"].strip()))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise MemctlError(
                f"Line {number} is not a labelled capture.",
                'Write one to a line, as {"text": "...", "project": "p", "expect": "p/note"}.',
            ) from error
    return samples


class Bench:
    """Gathers the signals of samples, which is the slow part."""

    def __init__(self, crew: Crew, cache: Cache, weights: Weights) -> None:
        self._crew = crew
        self._weights = weights
        self._similarity = Similarity(crew.embedder, cache)
        self._examiner = Examiner(self._similarity, cache)

    def examine(self, sample: Sample, volumes: Sequence[Volume]) -> Examined:
        """One sample, against these notes."""
        capture = sample.capture
        chance = gate.scrap_probability(capture, self._similarity)
        if gate.is_chatter(capture) or chance >= thresholds.SCRAP:
            return Examined(sample.expect, True, [])
        listed = shelf.shortlist(capture, volumes, self._similarity)
        notes = {volume.note.id: volume.note for volume in volumes}
        found = examine(capture.text, listed, notes, self._weights, self._crew, self._examiner)
        return Examined(sample.expect, False, found)

    def evaluate(
        self, samples: Sequence[Sample], notes: Sequence[Note], progress: Progress
    ) -> dict[str, Figures]:
        """The figures of the weights in use, and of weights fitted afresh to the other folds."""
        volumes = list(map(Volume, notes))
        if unknown := {it.expect for it in samples} - {NEW, SCRAP, *(it.id for it in notes)}:
            raise MemctlError(f"There is no note {min(unknown)}.", "Import the notes first.")
        examined = []
        for done, sample in enumerate(samples):
            progress("Filing captures", done, len(samples))
            reach = (
                it for it in volumes if names.in_scope(it.note.project, sample.capture.project)
            )
            examined.append(self.examine(sample, list(reach)))
        lessons = [it.lesson for it in examined]
        folds = calibration.held_out(lessons, UNTRAINED, thresholds.TRAINING_PULL)
        return {
            "in_use": figures(examined, [self._weights] * len(examined)),
            "cross_validated": figures(examined, folds),
        }


def figures(examined: Sequence[Examined], weights: Sequence[Weights]) -> Figures:
    """How samples fare, each under its own weights."""
    counts = Counter(
        (it.expect if it.expect in (NEW, SCRAP) else "note", _outcome(it, its))
        for it, its in zip(examined, weights, strict=True)
    )
    outcomes = "right_note", "wrong_note", NEW, "ask", SCRAP
    table = {row: {it: counts[row, it] for it in outcomes} for row in ("note", NEW, SCRAP)}
    right = (
        counts["note", "right_note"] + counts[NEW, NEW] + counts[NEW, "ask"] + counts[SCRAP, SCRAP]
    )
    wrong, asks = (sum(row[it] for row in table.values()) for it in ("wrong_note", "ask"))
    right_share, wrong_share, ask_share = (
        round(it / len(examined), 3) for it in (right, wrong, asks)
    )
    return Figures(right_share, wrong_share, ask_share, table)


def _outcome(examined: Examined, weights: Weights) -> str:
    if examined.is_scrap:
        return SCRAP
    verdict = decide(weights.weigh(examined.candidates))
    if verdict.decision is Decision.JOIN:
        return "right_note" if verdict.note == examined.expect else "wrong_note"
    return verdict.decision.value
