"""Recognising traps by marks and cue words, with no model."""

import re
from itertools import groupby

from memctl.text import marks
from memctl.text.blocks import Kind
from memctl.text.sentences import Sentence, sentences

_CUES = re.compile(
    r"\b(?:never|must(?:n['’]t)?|beware|be careful|watch out|or else|on no account"
    r"|under no circumstances|silently|the hard way|(?:cost|bit|burned|burnt) (?:us|me)"
    r"|gotcha|pitfall|footgun)\b"
    r"|(?:^\W*|[,;:—] *|\b(?:so|but|please) )(?:don['’]t|do not|avoid|always|make sure)\b"
    r"|不要|切勿|千万|禁止|必须|てはいけ|てはなら|ないこと|必ず",
    re.I,
)


def has_cue(text: str) -> bool:
    """Whether a sentence is worded like a warning."""
    return bool(_CUES.search(marks.without_code(text)))


def is_trap(sentence: Sentence) -> bool:
    """Whether a sentence must survive word for word."""
    if sentence.kind is Kind.HIDDEN:
        return False
    return sentence.marked or (sentence.kind is not Kind.CODE and has_cue(sentence.text))


def traps(body: str) -> list[str]:
    """A body's traps as a reader wants them: a marked paragraph is one trap."""
    found = [
        sentence
        for sentence in sentences(body)
        if is_trap(sentence) and not marks.is_lead_in(sentence.text) and sentence.text[:3] != ":::"
    ]
    groups = groupby(found, lambda sentence: sentence.block if sentence.marked else sentence)
    return list(dict.fromkeys(" ".join(s.text.strip() for s in group) for _, group in groups))
