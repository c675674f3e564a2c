"""Weighing one capture against the notes: the shortlist, then a second look at its finalists."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memctl import thresholds
from memctl.filing.examiner import Examiner
from memctl.filing.verdicts import Candidate
from memctl.filing.weights import Weights
from memctl.models.crew import Crew
from memctl.store.notes import Note


def examine(
    text: str,
    listed: Sequence[Candidate],
    notes: Mapping[str, Note],
    weights: Weights,
    crew: Crew,
    examiner: Examiner,
) -> list[Candidate]:
    """A shortlist with its probabilities, the finalists first."""
    ranked = sorted(weights.weigh(listed), key=lambda it: (-it.warm, -it.probability))
    finalists = [replace(it, finalist=True) for it in ranked[: thresholds.FINALISTS]]
    shown = [notes[it.note] for it in finalists]
    if crew.scorer and any(it.probability >= thresholds.WORTH_SCORING for it in finalists):
        found = examiner.likelihoods(crew.scorer, text, shown)
        for at, more in enumerate(found or ()):
            finalists[at] = finalists[at].with_signals(more)
    if crew.writer and weights.asks_writer:
        for at, note in enumerate(shown[: thresholds.WRITER_FINALISTS]):
            opinion = examiner.opinion(crew.writer, text, note)
            finalists[at] = finalists[at].with_signals({"writer": opinion})
    best = sorted(weights.weigh(finalists), key=lambda it: -it.probability)
    return [*best, *ranked[thresholds.FINALISTS :]]
