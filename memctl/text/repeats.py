"""Whether a text says again, or says otherwise, what a note already holds."""

from collections.abc import Iterable

from memctl import thresholds
from memctl.text import marks
from memctl.text.blocks import Kind
from memctl.text.sentences import Sentence, sentences, visible
from memctl.text.traps import is_trap
from memctl.text.words import NEGATIONS, terms


def repeats(text: str, body: str) -> bool:
    """Whether the body says every sentence of the text, and has its marked traps as traps."""
    units = [unit for unit in sentences(text) if not marks.is_lead_in(unit.text)]
    shown = visible(sentences(body))
    said = set(map(gist, shown))
    warned = set(map(gist, filter(is_trap, shown)))
    # Code, and what stands under a heading, mean something else in another order or place.
    ordered = any(unit.kind in (Kind.CODE, Kind.HEADING) for unit in units)
    run, whole = ("\n".join(["", *(unit.text for unit in side), ""]) for side in (units, shown))
    return (
        bool(units)
        and all(gist(unit) in (warned if unit.marked else said) for unit in units)
        and (not ordered or run in whole)
    )


def contradicted(text: str, body: str) -> list[str]:
    """The body's sentences that match one of the text's but for a negation or a number."""
    claims = [set(gist(unit)) for unit in sentences(text) if unit.kind is Kind.PROSE]
    return [
        unit.text
        for unit in sentences(body)
        if unit.kind is Kind.PROSE and any(_disagree(claim, set(gist(unit))) for claim in claims)
    ]


def gist(unit: Sentence) -> tuple[str, ...]:
    """A sentence's terms, less any `Trap:` label."""
    return (unit.kind is not Kind.CODE and terms(marks.unlabelled(unit.text))) or (unit.text,)


def _disagree(one: set[str], other: set[str]) -> bool:
    subjects = [side - NEGATIONS - _numbers(side) for side in (one, other)]
    shared = len(subjects[0] & subjects[1]) / max(1, len(subjects[0] | subjects[1]))
    negated = bool(one & NEGATIONS) != bool(other & NEGATIONS)
    renumbered = bool(_numbers(one - other) and _numbers(other - one))
    return shared >= thresholds.CONTRADICTION_OVERLAP and (negated or renumbered)


def _numbers(said: Iterable[str]) -> set[str]:
    return {term for term in said if term[0].isdigit()}
