"""Corrections that wait for review, to be shown beside the text that they dispute."""

from dataclasses import dataclass

from memctl.store.captures import Captures
from memctl.text.sentences import one_line


@dataclass(frozen=True)
class Pending:
    """An agent's request to correct, forget or restore something, or its flag on it."""

    id: str
    action: str
    author: str
    text: str
    """The new words, or the reason."""
    old: str
    about: list[str]
    """The ids of the capture and the note that hold the old words."""

    def __str__(self) -> str:
        what = "correction" if self.action == "correct" else f"request to {self.action}"
        return f"unreviewed {what} by {self.author}: {one_line(self.text)}"

    def disputes(self, id: str, sentence: str) -> bool:
        """Whether it is about this sentence of this note or capture."""
        old = one_line(self.old).lower().rstrip(".")
        return id in self.about and (old in sentence.lower() or sentence.lower() in old)


def pending(captures: Captures) -> list[Pending]:
    """Every such request."""
    found = []
    for request in (capture for capture in captures.pending() if capture.action):
        target = captures.get(request.target)
        old = target.text if target else request.document.string("old")
        about = [request.target, *([target.note] if target and target.note else [])]
        found.append(Pending(request.id, request.action, request.author, request.text, old, about))
    return found
