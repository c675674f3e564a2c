"""What embeddings say about each page."""

from collections.abc import Collection, Iterable

import numpy as np

from memctl import thresholds
from memctl.errors import ModelError
from memctl.progress import Progress
from memctl.search.index import Index
from memctl.search.pages import Text
from memctl.search.vectors import Similarity, embedded
from memctl.text.phrases import counted
from memctl.text.sentences import Sentence


def embed_missing(
    index: Index,
    similarity: Similarity,
    rows: Iterable[int],
    progress: Progress,
    limit: int | None = None,
) -> int:
    """Embed the pages that lack a vector, and return how many did.

    Each is stored as it is made, so an interrupted run resumes and other searches go on meanwhile.
    With more than `limit` characters to read, raise ModelError instead.
    """
    known = index.vectors(similarity.name)
    missing = [row for row in rows if row not in known]
    if limit is not None and sum(len(index.text(row).body) for row in missing) > limit:
        raise ModelError(
            f"{counted(len(missing), 'note')} still need embedding.", "Run `memctl index`."
        )
    for done, row in enumerate(missing):
        progress("Embedding", done, len(missing))
        text = index.text(row)
        whole = similarity.profile(text.title, text.body).whole
        index.keep_vector(row, similarity.name, whole.tobytes())
    return len(missing)


class Meaning:
    """One query's similarity to pages and to their sentences."""

    def __init__(self, index: Index, similarity: Similarity, query: str) -> None:
        self._index = index
        self._similarity = similarity
        self._vector = similarity.vector(query)

    def nearest(self, rows: Collection[int], count: int) -> list[int]:
        """The pages that are, as wholes, most like the query."""
        stored = self._index.vectors(self._similarity.name)
        known = [row for row in rows if row in stored]
        matrix = np.frombuffer(b"".join(stored[row] for row in known), np.float32)
        scores = matrix.reshape(len(known), len(self._vector)) @ self._vector
        return [known[at] for at in np.argsort(-scores)[:count]]

    def of_page(self, text: Text) -> float:
        """A blend of the similarity to the whole, to its best passage and to its best sentence."""
        profile = self._similarity.profile(text.title, text.body)
        best = (float(np.max(scale @ self._vector)) for scale in profile)
        return sum(share * it for share, it in zip(thresholds.SCALE_SHARES, best, strict=True))

    def of_sentences(self, text: Text) -> dict[Sentence, float]:
        """The similarity to each sentence."""
        scores = self._similarity.profile(text.title, text.body).sentences[1:] @ self._vector
        return dict(zip(embedded(text.body), scores.tolist(), strict=False))
