"""Joining two bodies into one, and cutting one in two. No sentence is reworded."""

from itertools import accumulate, pairwise
from typing import NamedTuple

from memctl.text import repeats
from memctl.text.blocks import Kind, starts
from memctl.text.encoding import lines_of, unix_newlines
from memctl.text.sentences import closing, sentences

_HEADING_PULL = 0.2  # A cut at a heading beats one that is nearer the middle by this share.


class Halves(NamedTuple):
    """A body in two parts, and the heading with which the second one opens, if it does."""

    first: str
    second: str
    heading: str


def news(body: str, known: str) -> str:
    """The parts of a body that another one does not say, under their headings."""
    parts = _parts(unix_newlines(body))
    kept = [part for part in parts if _heading(part) or not _is_known(part, body, known)]
    filled = (it for it, after in pairwise([*kept, "# end"]) if not _is_empty_section(it, after))
    return "".join(f"#{it}" if it.startswith("# ") else it for it in filled).strip("\n")


def halves(body: str) -> Halves | None:
    """The cut nearest the middle, by choice at a heading, that hides and unmarks nothing."""
    parts = _parts(body)
    ends = list(accumulate(map(len, parts)))

    def cost(at: int) -> float:
        return abs(ends[at - 1] / len(body) - 0.5) - _HEADING_PULL * bool(_heading(parts[at]))

    for at in sorted(range(1, len(parts)), key=cost):
        heading = _heading(parts[at])
        above = [] if heading else [it for it in parts[:at] if _heading(it) and it[:2] != "# "]
        first, second = "".join(parts[:at]), "".join(above[-1:] + parts[at:])
        whole = not _heading(parts[at - 1]) and not closing(first)
        if whole and _marked(body) == _marked(first) | _marked(second):
            return Halves(first, second, heading)
    return None


def _parts(body: str) -> list[str]:
    """The body, byte for byte, by heading, paragraph, list item, table and code block."""
    lines = lines_of(body)
    cuts = [at for at in starts(body) if not lines[at].startswith("<!-- capture")]
    return ["".join(lines[start:end]) for start, end in pairwise([0, *cuts[1:], len(lines)])]


def _heading(part: str) -> str:
    return next((unit.text for unit in sentences(part)[:1] if unit.kind is Kind.HEADING), "")


def _is_empty_section(part: str, after: str) -> bool:
    level, next_level = (len(it) - len(it.lstrip("#")) for it in (part, after))
    return bool(_heading(part) and _heading(after)) and next_level <= level


def _is_known(part: str, body: str, known: str) -> bool:
    """A trap is known only word for word, and only if it is marked there as it is here."""
    here = {unit.text for unit in sentences(part)}
    return repeats.repeats(part, known) and here & _marked(body) <= _marked(known)


def _marked(body: str) -> set[str]:
    return {unit.text for unit in sentences(body) if unit.marked}
