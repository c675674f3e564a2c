"""Narrowing a search to some pages."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from memctl import names
from memctl.search import periods
from memctl.search.pages import Facts
from memctl.search.periods import Period
from memctl.store import details, history
from memctl.store.caller import Caller
from memctl.store.store import Store

_ALWAYS = Period(datetime(1970, 1, 2, tzinfo=UTC), datetime(2099, 1, 1, tzinfo=UTC))


@dataclass(frozen=True)
class Filters:
    """All must hold: for a capture, for a note's front matter, or for one capture in a note."""

    project: str | None = None
    tags: Sequence[str] = ()
    kind: str | None = None
    """A type of task; or `note`, or `capture`."""
    outcome: str | None = None
    author: str | None = None
    since: str | None = None
    until: str | None = None

    def period(self, store: Store, within: Period | None) -> Period | None:
        """What `since` and `until` leave of a period from the query."""
        if not (self.since or self.until):
            return within
        words = store.config.search.time_words
        start, end = within or _ALWAYS
        return Period(
            max(start, periods.parse(self.since, words).start) if self.since else start,
            min(end, periods.parse(self.until, words).end) if self.until else end,
        )


@dataclass(frozen=True)
class Match:
    """A page that passes the filters."""

    facts: Facts
    time: float
    """When it was last written, as far as is known."""
    captures: list[str]
    """The captures by which a note passes, newest first."""


def select(
    store: Store,
    caller: Caller,
    pages: Mapping[int, Facts],
    filters: Filters,
    period: Period | None,
) -> dict[int, Match]:
    """The searchable pages that the caller may see, and that pass."""
    details.check_outcome(filters.outcome)
    now = time.time()
    captures = {facts.id: facts for facts in pages.values() if not facts.is_note}
    edited = _edited(store, period) if period else {}
    found = {}
    for row, facts in pages.items():
        visible = caller.sees(facts.project) and names.in_scope(facts.project, filters.project)
        if not (visible and facts.searchable) or (facts.expires or now) < now:
            continue
        filed = [captures[id] for id in facts.cites if id in captures]
        passing = [it for it in filed if _passes(it, it.time, filters, period)]
        when = facts.time or edited.get(facts.path)
        if passing or _passes(facts, when, filters, period):
            passing.sort(key=lambda it: -(it.time or 0))
            latest = max([when or 0, *(it.time or 0 for it in passing)])
            found[row] = Match(facts, latest, [it.id for it in passing])
    return found


def _passes(facts: Facts, when: float | None, filters: Filters, period: Period | None) -> bool:
    kinds = facts.kind, "note" if facts.is_note else "capture" if facts.searchable else ""
    tags = [filters.tags] if isinstance(filters.tags, str) else filters.tags
    return (
        all(tag.lstrip("#").lower() in facts.tags for tag in tags)
        and (not filters.kind or filters.kind.lower() in kinds)
        and (not filters.outcome or filters.outcome == (facts.outcome or "unknown"))
        and (not filters.author or filters.author.lower() == facts.author)
        and (not period or period.start.timestamp() <= (when or 0) < period.end.timestamp())
    )


def _edited(store: Store, period: Period) -> dict[str, float]:
    """When in a period each note was last edited by hand. Importing or filing is not editing."""
    span = [f"--since={period.start.isoformat()}", f"--until={period.end.isoformat()}"]
    steps = history.steps(store.git, [*span, "--no-merges", store.tip().id], ["md", "markdown"])
    return {
        change.path: datetime.fromisoformat(step.date).timestamp()
        for step in steps
        if "\nMemctl-" not in step.message
        for change in step.changes
    }
