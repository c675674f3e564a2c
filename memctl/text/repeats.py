"""Whether a text says again, or says otherwise, what a note already holds."""

from collections.abc import Iterable

from memctl import thresholds
from memctl.text import marks
from memctl.text.blocks import Kind
from memctl.text.sentences import Sentence, sentences
from memctl.text.traps import is_trap
from memctl.text.words import NEGATIONS, terms


def repeats(text: str, body: str) -> bool:
    """Whether the body says every sentence of the text, and has its marked traps as traps."""
    units = [unit for unit in sentences(text) if not marks.is_lead_in(unit.text)]
    shown = [unit for unit in sentences(body) if unit.kind is not Kind.HIDDEN]
    said = set(map(_gist, shown))
    warned = set(map(_gist, filter(is_trap, shown)))
    code = "\n".join(unit.text for unit in units if unit.kind is Kind.CODE)
    return (
        bool(units)
        and all(_gist(unit) in (warned if unit.marked else said) for unit in units)
        and code in "\n".join(unit.text for unit in shown if unit.kind is Kind.CODE)
    )


def contradicted(text: str, body: str) -> list[str]:
    """The body's sentences that match one of the text's but for a negation or a number."""
    claims = [set(_gist(unit)) for unit in sentences(text) if unit.kind is Kind.PROSE]
    return [
        unit.text
        for unit in sentences(body)
        if unit.kind is Kind.PROSE and any(_disagree(claim, set(_gist(unit))) for claim in claims)
    ]


def _gist(unit: Sentence) -> tuple[str, ...]:
    """A sentence's terms, less any `Trap:` label."""
    label, colon, rest = unit.text.partition(":")
    text = rest if colon and marks.is_lead_in(label) else unit.text
    return (unit.kind is not Kind.CODE and terms(text)) or (unit.text,)


def _disagree(one: set[str], other: set[str]) -> bool:
    subjects = [side - NEGATIONS - _numbers(side) for side in (one, other)]
    shared = len(subjects[0] & subjects[1]) / max(1, len(subjects[0] | subjects[1]))
    negated = bool(one & NEGATIONS) != bool(other & NEGATIONS)
    renumbered = bool(_numbers(one - other) and _numbers(other - one))
    return shared >= thresholds.CONTRADICTION_OVERLAP and (negated or renumbered)


def _numbers(said: Iterable[str]) -> set[str]:
    return {term for term in said if term[0].isdigit()}
