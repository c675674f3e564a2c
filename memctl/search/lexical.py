"""What keywords say about each page."""

import math
from collections import defaultdict
from collections.abc import Collection, Set
from dataclasses import dataclass, field
from heapq import nlargest

from memctl import thresholds
from memctl.search.index import Index
from memctl.store.config import SearchSettings
from memctl.text.keywords import keywords, tokens


@dataclass
class Lexical:
    """Each figure is a share of the query, whose words count by their rarity."""

    weights: dict[str, float] = field(default_factory=dict)
    """The words as they were searched for, typos mended."""
    mended: dict[str, str] = field(default_factory=dict)
    holders: dict[str, Collection[int]] = field(default_factory=dict)
    """For each word as it was typed, the pages that have it."""
    coverage: dict[int, float] = field(default_factory=dict)
    """How much of the query a page has at all."""
    score: dict[int, float] = field(default_factory=dict)
    """BM25 and the coverage of the best passage, together."""

    @property
    def best_coverage(self) -> float:
        """The most of the query that any one page has."""
        return max(self.coverage.values(), default=0)


def match(index: Index, query: str, rows: Set[int], settings: SearchSettings) -> Lexical:
    """Score the pages in `rows`. Other pages have no effect, not even on which typos are mended."""
    result = Lexical()
    found = {}
    for word in keywords(query) or tokens(query):
        spelling, found[word] = _look_up(index, word, rows, typos=settings.typos)
        holders = len(found[word])
        result.weights[spelling] = math.log(1 + (len(rows) - holders + 0.5) / (holders + 0.5))
        result.mended[word] = spelling
    result.holders = dict(found)
    total = sum(result.weights.values())
    score, coverage = result.score, result.coverage
    for spelling, frequencies in {result.mended[word]: it for word, it in found.items()}.items():
        share = result.weights[spelling] / total
        scale = thresholds.BM25_SHARE * share
        for row, frequency in frequencies.items():
            if row in score:
                score[row] += scale * frequency
                coverage[row] += share
            else:
                score[row], coverage[row] = scale * frequency, share
    closest = nlargest(thresholds.PASSAGE_PAGES, score, key=score.__getitem__)
    in_passage: dict[tuple[int, int], float] = defaultdict(float)
    for spelling, weight in result.weights.items():
        for passage in index.passages(spelling, closest):
            in_passage[passage] += weight / total
    best = {row: share for (row, _), share in sorted(in_passage.items(), key=lambda it: it[1])}
    for row, share in best.items():
        score[row] += thresholds.PASSAGE_SHARE * share
    return result


def _look_up(
    index: Index, word: str, rows: Set[int], *, typos: bool
) -> tuple[str, dict[int, float]]:
    """The word's frequencies; or, if no page has it, those of its closest spelling."""

    def frequencies(spelling: str) -> dict[int, float]:
        found = index.frequencies(spelling)
        return found if rows >= found.keys() else {row: found[row] for row in found.keys() & rows}

    found = frequencies(word)
    if not found and typos and word.isalpha() and len(word) >= thresholds.TYPO_LETTERS:
        for spelling in index.spellings(word):
            if mended := frequencies(spelling):
                return spelling, mended
    return word, found
