"""Words as the keyword index sees them."""

import re
import unicodedata
from collections.abc import Iterator

from memctl.text.words import CJK

_UNSPACED = f"{CJK}\uac00-\ud7af\u0e00-\u0eff"  # With Hangul, Thai and Lao.
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(r"[^\s\x00-/:-@\[-`{-\xbf\u2000-\u206f\u3000-\u303f]+")
_CODE_LIKE = re.compile(r"[^\W\d_]\d|\d[^\W\d_]|\w[_./]\w|[a-z][A-Z]|^\.\w|^--?\w|\w[+#]+$")
_SYMBOLS = re.compile(r"(?<=\b[a-z])(?:\+\+|#)(?!\w)")
_STOP = frozenset(
    """a an the am is are was were be been being do does did done have has had of to in on at by
    for with from as and or but if so than then that this these those it its i me my we us our you
    your he him his she her they them their what which who whom whose when where why how can could
    should would will may might there here about into any some s t""".split()  # noqa: SIM905
)


def tokens(text: str) -> list[str]:
    """A text's words, in lower case. A script without spaces gives each character and each pair."""
    return _split(_RUN.sub(lambda run: " ".join(["", *run[0], *_pairs(run[0]), ""]), _normal(text)))


def keywords(query: str) -> list[str]:
    """The words of a query that are worth searching for."""
    spaced = _RUN.sub(
        lambda run: " ".join(["", *(list(_pairs(run[0])) or run[0]), ""]), _normal(query)
    )
    return list(dict.fromkeys(word for word in _split(spaced) if word not in _STOP))


def literals(query: str) -> list[str]:
    """What a query spells as code: identifiers, paths, flags, versions."""
    return [chunk.lower() for chunk in _chunks(query) if _CODE_LIKE.search(chunk)]


def proper_names(query: str) -> list[str]:
    """The words that a query capitalises for no other reason than that they are names."""
    chunks = _chunks(query)
    if all(chunk[0].isupper() for chunk in chunks):
        return []
    return keywords(" ".join(chunk for chunk in chunks[1:] if chunk[0].isupper()))


def _chunks(query: str) -> list[str]:
    stripped = (chunk.lstrip("\"'`([").rstrip("\"'`)].,;:!?") for chunk in query.split())
    return list(filter(None, stripped))


def _normal(text: str) -> str:
    """In lower case, with the symbols of C++ and F# spelt out so that they are searchable."""
    text = unicodedata.normalize("NFKC", text).lower()
    return _SYMBOLS.sub(lambda match: "sharp" if match[0] == "#" else "plusplus", text)


def _split(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word.isalnum() or any(map(str.isalnum, word))]


def _pairs(run: str) -> Iterator[str]:
    return (run[at : at + 2] for at in range(len(run) - 1))
