"""Whether a sentence is a trap said in other words.

This is looser than the guard, since its answer is only shown, beside the old words. It still
demands every literal and the negation: without them the warning is gone, however alike the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple, Self

from memctl import thresholds
from memctl.text.words import LINKING, NEGATIONS, words

_STEM = 5
_LABELS = {"trap", "warning", "gotcha", "pitfall", "caution", "important", "note"}


class _Gist(NamedTuple):
    stems: frozenset[str]
    literals: frozenset[str]
    negated: bool

    @classmethod
    def of(cls, text: str) -> Self:
        said = [(term, word.literal) for word in words(text) for term in word.term.split()]
        said = [(term, literal) for term, literal in said if term.lower() not in _LABELS]
        plain = {term for term, literal in said if not literal}
        literals = frozenset(term.lower() for term, literal in said if literal)
        stems = {term.removesuffix("s")[:_STEM] for term in plain - NEGATIONS - LINKING}
        everything = literals | plain
        return cls(frozenset(stems | literals), literals, not NEGATIONS.isdisjoint(everything))


class Successors:
    """A searchable set of sentences."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._gists = {text: _Gist.of(text) for text in texts}
        self._holders: dict[str, list[str]] = defaultdict(list)
        for text, gist in self._gists.items():
            for stem in gist.stems:
                self._holders[stem].append(text)

    def of(self, trap: str) -> list[tuple[str, float]]:
        """The sentences that could be this trap reworded, with the share they keep, best first."""
        old = _Gist.of(trap)
        shared = Counter(text for stem in old.stems for text in self._holders.get(stem, ()))
        return [
            (text, count / len(old.stems))
            for text, count in shared.most_common()
            if count / len(old.stems) >= thresholds.REWORDED_OVERLAP
            and text != trap
            and old.literals <= self._gists[text].stems
            and old.negated == self._gists[text].negated
        ]
