"""Words for stretches of time, in the user's own zone. Weeks start on Monday."""

import re
from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from memctl.errors import UsageError
from memctl.store import details
from memctl.text.keywords import CJK
from memctl.text.patterns import regex

_PHRASE = regex(
    r"\b(?:today|yesterday|(?:this|last) (?:week|month)|(?P<ago>\d{1,4}) days? ago"
    r"|(?:last|past) (?P<days>\d{1,4}) days)\b(?:['’]s)?",
    re.I,
)


class Period(NamedTuple):
    """From `start`, up to but not including `end`."""

    start: datetime
    end: datetime


def today() -> date:
    """The local date."""
    return datetime.now().astimezone().date()


def extract(
    query: str, words: Mapping[str, str], said: date | None = None
) -> tuple[str, Period | None]:
    """A query less its time phrase, and that phrase's period. `words` adds other languages'.

    `said` is the day on which the phrase was used, if that is not today.
    """
    for word, english in words.items():
        edge = "" if re.match(f"[{CJK}]", word) else r"\b"
        query = re.sub(f"{edge}{re.escape(word)}{edge}", f" {english} ", query, flags=re.I)
    match = _PHRASE.search(query)
    if match is None:
        return query, None
    first, last = _days(match, said or today())
    return query[: match.start()] + query[match.end() :], _spanning(first, last)


def parse(text: str, words: Mapping[str, str]) -> Period:
    """The period of a `--since` or `--until`: a phrase, a date, a time, or a span back from now."""
    rest, period = extract(text, words)
    if period and not rest.strip():
        return period
    length = details.span(text)
    when = details.moment(text) if length is None else datetime.now().astimezone() - length
    if when is None:
        raise UsageError(f"{text!r} is not a time.", "Write 2026-03-01, 7d, or 'last week'.")
    whole_day = length is None and ":" not in text
    return _spanning(when.date(), when.date()) if whole_day else Period(when, when)


def _days(match: re.Match[str], now: date) -> tuple[date, date]:
    day = timedelta(days=1)
    if match["ago"]:
        return now - int(match["ago"]) * day, now - int(match["ago"]) * day
    if match["days"]:
        return now - int(match["days"]) * day, now
    monday, first = now - now.weekday() * day, now.replace(day=1)
    return {
        "today": (now, now),
        "yesterday": (now - day, now - day),
        "this week": (monday, now),
        "last week": (monday - 7 * day, monday - day),
        "this month": (first, now),
        "last month": ((first - day).replace(day=1), first - day),
    }[re.split("['’]", match[0].lower())[0]]


def _spanning(first: date, last: date) -> Period:
    return Period(
        *(datetime.combine(it, time()).astimezone() for it in (first, last + timedelta(1)))
    )
