"""Embedding similarity between a text and notes."""

import numpy as np

from memctl.models.roles import Embedder, Vectors
from memctl.store.cache import Cache
from memctl.store.notes import Note
from memctl.text import marks
from memctl.text.blocks import Kind
from memctl.text.sentences import sentences


class Similarity:
    """Compares texts with notes. Each version of a note is embedded once."""

    def __init__(self, embedder: Embedder, cache: Cache) -> None:
        self._embedder = embedder
        self._cache = cache
        self._rows: dict[Note, bytes] = {}

    def vector(self, text: str) -> Vectors:
        """One text's unit vector."""
        return np.asarray(self._embedder.embed([text])[0])

    def to_note(self, vector: Vectors, note: Note) -> float:
        """The mean of the similarity to the whole note and to its closest sentence."""
        whole, *parts = (
            np.frombuffer(self.learn(note), np.float32).reshape(-1, len(vector)) @ vector
        )
        return float(whole + max(parts)) / 2

    def to_text(self, vector: Vectors, text: str) -> float:
        """The similarity to a passage, or to its closest sentence if that is higher."""
        return float((self._embed_parts([text], text) @ vector).max())

    def learn(self, note: Note) -> bytes:
        """A note's vectors: the whole, the title, then each sentence."""
        if note not in self._rows:
            whole = f"{note.title}\n{marks.uncited(note.document.body)}"
            self._rows[note] = self._cache.one(
                f"note-vectors/1/{self._embedder.name}",
                whole,
                lambda: self._embed_parts([whole, note.title], note.document.body).tobytes(),
            )
        return self._rows[note]

    def _embed_parts(self, first: list[str], body: str) -> Vectors:
        """Code is left to the whole text's vector: its lines say little one by one."""
        parts = (unit.text for unit in sentences(body) if unit.kind not in (Kind.CODE, Kind.HIDDEN))
        return self._embedder.embed([*first, *parts])
