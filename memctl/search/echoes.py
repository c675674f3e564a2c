"""Knowing memctl's own output again, so that it is never learned back."""

import json
import re
from collections.abc import Callable, Iterable

from memctl.reflex import lines
from memctl.reflex.brief import HEADINGS, TITLE

_FENCED = rf"(?s){lines.OPEN}.*?(?:{lines.CLOSE}|\Z)"
_SIGNED = rf"{TITLE}\b.*|.* \[→ [^\n]+\]|_memctl: .*_"
_RECALLED = (
    r"(?m)^(?:\S.*  \S.*\.(?:md|markdown):\d+(?:, unreviewed)?|Possibly related:"
    r"|Nothing answers this\.(?: These come closest:)?) *\r?$(?:\n  .*)*"
)
_OWN_KEYS = (
    {"results", "mode"},
    {"text", "left_out"},
    {"snippet", "confident"},
    {"hookSpecificOutput"},
    {"text", "next_offset"},
)


def without_echo(text: str, pinned: Callable[[], Iterable[str]] = tuple) -> str:
    """The text less whatever came from a brief, a hook or `recall`.

    `pinned` gives the lines that a brief shows unsigned.
    """
    if _is_own_json(text):
        return ""
    rest = re.sub(_FENCED, "", text) if lines.OPEN in text else text
    if any(mark in rest for mark in (".md:", ".markdown:", "related:", "answers this")):
        rest = re.sub(_RECALLED, "", rest)
    if any(mark in rest for mark in ("[→ ", "_memctl: ", TITLE)):
        echoed = {*HEADINGS.values(), *(filter(None, pinned()) if TITLE in rest else ())}
        kept = (it for it in rest.split("\n") if not re.fullmatch(_SIGNED, it.strip()))
        rest = "\n".join(line for line in kept if line.rstrip() not in echoed)
    return text if rest == text else rest.strip()


def _is_own_json(text: str) -> bool:
    try:
        data = json.loads(text) if text.startswith("{") else {}
    except (ValueError, RecursionError):
        return False
    return any(keys <= data.keys() for keys in _OWN_KEYS)
