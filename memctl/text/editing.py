"""Taking one sentence out of a file, and putting one back. No other line changes."""

import re

from memctl.errors import MemctlError
from memctl.text import entries, marks
from memctl.text.blocks import Kind
from memctl.text.document import Document
from memctl.text.encoding import newline_of
from memctl.text.sentences import Sentence, sentences

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PREFIX = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?")


def remove(text: str, unwanted: str) -> str:
    """The file without a sentence. A line or list item that it leaves empty goes too."""
    document = Document.parse(text)
    lines = _LINE.findall(document.body)
    for unit in reversed([unit for unit in sentences(document.body) if unit.text == unwanted]):
        span, before, after = _around(unit, lines)
        if after.strip() or not _PREFIX.fullmatch(before):
            lines[span] = [(before if after.strip() else before.rstrip(" ")) + after]
        elif any(it.block == unit.block == unit.line < it.line for it in sentences(document.body)):
            lines[span.start : span.stop + 1] = [before + lines[span.stop].lstrip(" \t>")]
        else:
            alone = _blank(lines, span.start - 1) and _blank(lines, span.stop)
            start = span.start - (alone and span.start > 0)
            lines[start : span.stop + (alone and span.start == 0)] = []
    return document.header + "".join(lines)


def replace(text: str, old: str, new: str) -> str:
    """The file with other words in the place of a sentence."""
    document = Document.parse(text)
    lines = _LINE.findall(document.body)
    for unit in reversed([unit for unit in sentences(document.body) if unit.text == old]):
        span, before, after = _around(unit, lines)
        lines[span] = [before + new + " " * bool(after.partition("\n")[0].strip()) + after]
    return document.header + "".join(lines)


def _around(unit: Sentence, lines: list[str]) -> tuple[slice, str, str]:
    """A sentence's lines, and what they hold before it and after its citations."""
    span = slice(unit.line, unit.last_line + 1)
    words = r"[\s>]+".join(map(re.escape, unit.raw.split()))
    found = re.search(rf"{words}(?:{marks.CITATION.pattern})* *", "".join(lines[span]))
    if found is None:
        raise MemctlError("That sentence is mixed with hidden text.", "Edit it by hand.")
    return span, found.string[: found.start()], found.string[found.end() :]


def restore(text: str, trap: str, was: str, line: int) -> str:
    """The file with a trap put back, after whatever stood before it in the old file `was`.

    `line` is where it stood in that file's body. With no such neighbour left, it goes at the end.
    """
    document, old = Document.parse(text), Document.parse(was).body
    units = sentences(old)
    itself = next(unit for unit in units if unit.line >= line and trap.startswith(unit.text))
    earlier = units[: units.index(itself)]
    present = {unit.text: unit for unit in sentences(document.body) if unit.kind is not Kind.HIDDEN}
    anchor = next((present[it.text] for it in reversed(earlier) if it.text in present), None)
    bullet = _PREFIX.findall(_LINE.findall(old)[itself.block])[0].strip(" \t>")
    for label in ("", "Trap: "):
        candidate = _insert(document.body, f"{label}{trap}", anchor, itself, bool(bullet))
        if candidate and _holds(candidate, f"{label}{trap}", present, marked=itself.marked):
            return document.header + candidate
    label = "Trap: " if itself.marked and not marks.has_trap_mark(trap) else ""
    return entries.append(text, [f"- {label}{trap}"])


def _insert(body: str, trap: str, anchor: Sentence | None, was: Sentence, item: bool) -> str | None:
    """The body with the trap after the anchor's paragraph, list item or row."""
    if anchor is None or anchor.kind is Kind.CODE or Kind.ROW in ({anchor.kind} ^ {was.kind}):
        return None
    lines, newline = _LINE.findall(body), newline_of(body)
    end = max(unit.last_line for unit in sentences(body) if unit.block == anchor.block) + 1
    while end < len(lines) and re.fullmatch(r"[-=|: ]+\s*", lines[end]):
        end += 1  # Past a heading's underline, or a table's.
    prefix = _PREFIX.findall(lines[anchor.block])[0]
    if was.kind is Kind.ROW or (item and prefix.strip(" \t>")):
        added = [prefix + trap]
    else:
        joins_list = (
            item and _blank(lines, end) and "".join(lines[end + 1 : end + 2]).startswith("- ")
        )
        end += joins_list
        added = [""] * (not joins_list) + ["- " * item + trap]
        added += [""] * (not _blank(lines, end) and not (item and lines[end].startswith("- ")))
    head = "".join(lines[:end])
    head += "" if head.endswith(("\n", "\r")) else newline
    return head + "".join(line + newline for line in added) + "".join(lines[end:])


def _holds(body: str, trap: str, present: dict[str, Sentence], *, marked: bool) -> bool:
    """Whether the body shows all that it did, and the trap, marked if it was marked."""
    units = [unit for unit in sentences(body) if unit.kind is not Kind.HIDDEN]
    added = [unit for unit in units if unit.text not in present]
    return (
        set(present) <= {unit.text for unit in units}
        and " ".join(unit.text for unit in added) == trap
        and (not marked or all(unit.marked for unit in added))
    )


def _blank(lines: list[str], at: int) -> bool:
    return not 0 <= at < len(lines) or not lines[at].strip()
