"""Finding a `when` for a lesson: the command or the file that it is about."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from memctl.reflex import lines, triggers
from memctl.reflex.actions import Action
from memctl.text import labels
from memctl.text.transcripts import Turn

_PROGRAMS = """git npm pnpm yarn pip uv poetry cargo go make docker kubectl helm terraform alembic
    brew apt systemctl gh aws gcloud dbt rails bundle mvn gradle"""
_VERBS = """install add update upgrade push pull rebase merge reset commit clean run build test
    deploy release publish apply destroy delete compose prune restart migrate sync"""
_UNQUOTED = r"\b(?:{}) (?:{})\b(?: --?\w[\w-]*)?".format(
    *("|".join(it.split()) for it in (_PROGRAMS, _VERBS))
)
_EDITORS = "Edit", "MultiEdit", "Write", "NotebookEdit"


def shared(texts: Sequence[str]) -> list[str]:
    """The command or file that most of some texts name, if at least half of them do."""
    gists = list(map(lines.gist, texts))
    named = dict.fromkeys(pattern for text in texts for pattern in _named(text))
    counts = {it: sum(it.lower() in gist for gist in gists) for it in named}
    return [
        it for it in sorted(counts, key=lambda it: -counts[it]) if 2 * counts[it] >= len(texts)
    ][:1]


def of_call(turn: Turn) -> str:
    """A tool call as a pattern: the file, or the program with its verb and its options."""
    if turn.tool in _EDITORS:
        path = PurePath(turn.text)
        return str(path.relative_to(turn.folder)) if path.is_relative_to(turn.folder) else path.name
    steps = Action(turn.text).steps if turn.tool == "Bash" else []
    step = next((it for it in steps if not it.only_looks), steps[-1] if steps else None)
    if step is None or not step.program:
        return ""
    at = next(at for at, word in enumerate(step.words) if word.endswith(step.program))
    rest = step.words[at + 1 :]
    verbs = [it for it in rest[:1] if re.fullmatch(r"\w[\w.:/-]{0,40}", it)]
    options = [it for it in rest if re.fullmatch(r"--[a-z][\w-]{0,30}|-[a-zA-Z]{1,3}", it)]
    return " ".join([step.program, *verbs, *options[:3]])


def _named(text: str) -> Iterator[str]:
    """What a text warns of comes before what it advises."""
    quoted = (it for it in triggers.derive(text) if it[0].startswith(triggers.COMMAND))
    yield from (f"{key[1:]} {rest}" for key, rest in quoted)
    spans = sorted(re.finditer(_UNQUOTED, text), key=lambda it: triggers.is_cure(text, it.start()))
    yield from (span[0] for span in spans)
    yield from labels.files(text)
