"""How much of a note a rewrite keeps."""

import math

from cydifflib import SequenceMatcher

from memctl import thresholds
from memctl.errors import MemctlError


def retained(old: str, new: str) -> float:
    """difflib's matching blocks over the old length, exactly, for two stripped bodies."""
    if old in new:  # The longest match is all of `old`, so there is nothing to search for.
        return 1.0
    size = max(len(old.encode()), len(new.encode()))
    if size > thresholds.MAX_REWRITE_BYTES:
        raise MemctlError(
            f"A rewrite of {size:,} bytes is over the limit of {thresholds.MAX_REWRITE_BYTES:,}.",
            "Append to the note instead, or split it by hand.",
        )
    matches = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return float(sum(match.size for match in matches) / len(old))


def message(share: float, floor: float) -> str:
    """Why a rewrite is under the floor. Rounding never makes it look like enough."""
    percent = min(round(share * 100), math.ceil(round(floor * 100, 6)) - 1)
    return f"update keeps only {percent}% of the existing note; append to it instead of rewriting"
