"""Which traps an action is about to hit.

A trap is hit if the action matches its `when`; runs a command that it quotes; uses a flag or a
name that it spells out; edits a file that it or its note names; or has several of its rare words.
"""

import math
import re
from collections.abc import Iterator

from memctl import thresholds
from memctl.reflex import lines, rules
from memctl.reflex.actions import Action, Step, words_of
from memctl.reflex.tables import SHIFT, Reader, Trap
from memctl.text import keywords

COMMAND, WORD, FILE, NOTES_FILE = "$", "=", "/", "~"
"""How the key of each kind of derived trigger starts."""

_STRENGTHS = {COMMAND: 4.0, FILE: 4.0, WORD: 3.0, NOTES_FILE: 3.0}
_CURE = r"(?<!never )(?<!n't )(?<!not )\b(?:use|run|mean|meant|until|prefer|try|without) +$"
_IDENTIFIER = r"--\w[\w-]{2,}|\w+(?:_|[a-z][A-Z])\w+|[A-Z]{6,}"
_PLACEHOLDER = r"[<{$]|\.\.\.|…|[A-Z]$"
_EVERY_TOOL = frozenset(
    """sudo run exec npm pnpm yarn python python3 node bash sh uv poetry src app lib bin script
    scripts com example http https localhost srv etc usr home dev tmp var yes true""".split()
)


def derive(trap: str) -> Iterator[tuple[str, str]]:
    """The key and pattern of each command, flag and identifier that a trap warns of."""
    for span in re.finditer(r"`([^`]+)`", trap):
        words = [it for it in words_of(span[1]) if it != "sudo" and not re.match(_PLACEHOLDER, it)]
        if not words or is_cure(trap, span.start()):
            continue
        name = words[0].partition("=")[0]
        if re.fullmatch(_IDENTIFIER, name.rstrip(":")) and (
            len(words) == 1 or not name.islower() or name[0] == "-"
        ):
            yield WORD + name.lower().rstrip(":"), ""
        elif len(words) > 1 and re.fullmatch(r"[\w./-]*[a-z]\w*", name, re.I):
            yield COMMAND + name.lower().rpartition("/")[2], " ".join(words[1:])
    prose = re.sub(r"`[^`]*`", "", trap)
    yield from ((WORD + it.lower(), "") for it in re.findall(r"\b[A-Z][A-Z_]{5,}\b", prose))


def is_cure(trap: str, at: int) -> bool:
    """Whether what starts at this place is what the trap advises, and not what it warns of."""
    return bool(re.search(_CURE, trap[max(at - 30, 0) : at].lower()))


def hit(action: Action, *readers: Reader) -> list[Trap]:
    """The traps that an action is about to hit, the surest first."""
    found = (trap for it in readers for trap in (*rules.hit(it, action), *_derived(it, action)))
    once: dict[str, Trap] = {}
    for trap in sorted(found, key=lambda it: not it.stops):
        once.setdefault(lines.key(trap.text), trap)
    return list(once.values())


def _derived(reader: Reader, action: Action) -> list[Trap]:
    scores: dict[int, float] = {}
    for row, score in (*_by_files(reader, action), *_by_literals(reader, action)):
        scores[row] = max(score, scores.get(row, 0))
    for row, score in _by_words(reader, action).items():
        if row in scores or score >= thresholds.TRIGGER_SCORE:
            scores[row] = scores.get(row, 0) + min(score, 2.0)
    enough = max(scores.values(), default=0) - thresholds.TRIGGER_SPREAD
    rows = sorted((row for row in scores if scores[row] >= enough), key=lambda row: -scores[row])
    return [trap for row in rows[:20] for trap in reader.traps("row = ?", row)]


def _keyed(reader: Reader, key: str) -> list[tuple[int, str]]:
    scopes = reader.scopes()
    query = f"""SELECT trap, pattern FROM triggers
        WHERE key = ? AND scope IN ({",".join("?" * len(scopes))}) LIMIT 200"""
    return reader.run(query, (key, *scopes)).fetchall()


def _by_files(reader: Reader, action: Action) -> Iterator[tuple[int, float]]:
    for path in action.paths[:10]:
        edited = "/" + path.lower().removeprefix("~").removeprefix("./").lstrip("/")
        for kind in (FILE, NOTES_FILE):
            found = _keyed(reader, kind + edited.rpartition("/")[2])
            rows = [row for row, named in found if edited.endswith(named) or named.endswith(edited)]
            if kind == FILE or len({row >> SHIFT for row in rows}) <= thresholds.LABEL_NOTES:
                yield from ((row, _STRENGTHS[kind]) for row in rows)


def _by_literals(reader: Reader, action: Action) -> Iterator[tuple[int, float]]:
    for step in (it for it in action.steps[:20] if not it.only_quotes):
        said = [word.lower() for word in step.words[:40]]
        for word in dict.fromkeys(said):
            for row, pattern in _keyed(reader, COMMAND + word.rpartition("/")[2]):
                quoted = all(_has(said, wanted) for wanted in pattern.lower().split())
                if quoted and (not step.only_looks or _forbids(reader, row)):
                    yield row, _STRENGTHS[COMMAND]
        for word in [] if step.only_looks else set(re.findall(r"--[\w-]+|\w{4,}", " ".join(said))):
            for row, _ in _keyed(reader, WORD + word)[: thresholds.COMMON_TRAPS]:
                if _is_of_this_tool(reader, row, step, word):
                    yield row, _STRENGTHS[WORD]


def _forbids(reader: Reader, row: int) -> bool:
    text = "".join(trap.text for trap in reader.traps("row = ?", row)).lower()
    return any(word in text for word in ("never", "n't", "do not", "avoid", "beware", "trap:"))


def _has(words: list[str], wanted: str) -> bool:
    """`-rf` is also `-fr` and `-r -f`, and `-a` is also `--all`."""
    if not re.fullmatch(r"-[a-z]{1,3}", wanted):
        return wanted in words
    letters = "".join(it[2:3] if it[:2] == "--" else it for it in words if it[0] == "-")
    return set(wanted[1:]) <= set(letters)


def _is_of_this_tool(reader: Reader, trap: int, step: Step, word: str) -> bool:
    """Many tools have a `--force`. A note of more than a line must speak of this one."""
    body = reader.page(trap >> SHIFT)[2].lower()
    own = [it for it in step.words if it[0] != "-" and it.lower() not in ("sudo", word)][:3]
    return (len(body) < 200 and word[0] == "-") or any(it in body for it in _telling(" ".join(own)))


def _by_words(reader: Reader, action: Action) -> dict[int, float]:
    """Rare words count for most, and those that the rest of a trap's note has bear it out."""
    acting = (step for step in action.steps if not step.only_looks)
    said = " ".join(word for step in acting for word in step.words if word not in action.paths)
    words = _telling(said)[: thresholds.ACTION_WORDS]
    held: dict[int, dict[str, float]] = {}
    for word in words:
        rows = reader.holders("trap_words", word, thresholds.COMMON_TRAPS) or []
        for row in rows:
            held.setdefault(row, {})[word] = 1 / math.sqrt(len(rows))
    scores = {}
    for row in sorted(held, key=lambda row: -sum(held[row].values()))[:8]:
        _, title, body, _ = reader.page(row >> SHIFT)
        note = f"{title} {body}".lower()
        around = sum(word in note for word in words if word not in held[row])
        share = (len(held[row]) + around) / len(words)
        scores[row] = (
            sum(held[row].values()) + thresholds.NOTE_WORD * min(around, 3)
        ) * share**0.25
    return scores


def _telling(text: str) -> list[str]:
    return [
        it
        for it in keywords.keywords(text)
        if len(it) > 2 and not it.isdigit() and it not in _EVERY_TOOL
    ]
