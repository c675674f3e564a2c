"""Which captures need no note."""

import re

from memctl.review.plan import Plan
from memctl.store.captures import Capture
from memctl.text.words import terms

_CHATTER = frozenset(
    """ok okay k thanks thank thx ty you cheers great good nice cool perfect awesome fine sure yes
    yeah yep nope hi hello hey bye morning night evening hmm hm um uh oh ah oops lol haha much
    very so all right got understood sounds testing mic lot""".split()  # noqa: SIM905
)


def without_models(capture: Capture) -> Plan | None:
    """The plan for a request, a capture that stands alone, or a scrap. None if it needs filing."""
    if capture.action:
        return Plan.amending(capture.id)
    if capture.stands_alone:
        return Plan.keeping(capture.id)
    return Plan.filing(capture.id, None) if _is_scrap(capture) else None


def _is_scrap(capture: Capture) -> bool:
    """True only if every word is chatter. A scrap is archived, so doubt means keeping it."""
    if capture.trap or not capture.may_go_to(None):
        return False
    said = [term.lower() for term in terms(capture.text) if re.search(r"\w", term)]
    return _CHATTER.issuperset(said)
