"""Every number that decides something. docs/ explains the ones that were measured."""

# The guard
FLOOR = 0.7
"""The share of a note's body that a free rewrite must keep."""
MAX_REWRITE_BYTES = 64 * 1024
"""The largest note whose rewrite is judged. Appends have no such limit."""

# Sizes
MAX_CAPTURE_BYTES = 32 * 1024
MAX_NOTE_BYTES = 1024 * 1024
MAX_HEADER_BYTES = 64 * 1024
MAX_HEADER_DEPTH = 16
MAX_SLUG_BYTES = 64
MAX_NAME_BYTES = 240
TITLE_WORDS = 8

# The brief
BRIEF_BYTES = 9000
BRIEF_LINES = 190
BRIEF_TRAP_SHARE = 0.5
"""The share of the brief that pinned text must leave to traps, if they need it."""

# Filing
SHORTLIST = 3
"""How many notes the scorer reads for each capture."""
SHORTLIST_SIMILARITY = 0.15
"""If no note is this similar to a capture, the scorer is not asked."""
SIMILARITY_WEIGHT = 2.0
JOIN_MARGIN = 0.4
"""A note's score is its likelihood, in nats a token, plus its weighted similarity. To be joined,
it must lead the runner-up by this much."""
CLOSE_SIMILARITY = 0.65
CLOSE_JOIN_MARGIN = 0.2
"""The lead that is enough for the most similar note, when it is this similar."""
BACKGROUND_SIMILARITY = 0.3
"""The similarity credited to neutral text, which is the runner-up among too few notes."""
JOIN_SIMILARITY = 0.35
JOIN_SIMILARITY_MARGIN = 0.08
"""Without a scorer: the similarity, and the lead over the runner-up, that a join needs."""
PASSAGE_CHARS = 1600
"""The scorer reads a longer note by its passage that is most like the capture."""
CONTRADICTION_OVERLAP = 0.7
"""The share of words that two sentences must have in common to be flagged as disagreeing."""

# Drafting
MERGE_AFTER = 3
"""How many loose appended lines make a note untidy enough for the writer to merge them."""
MERGE_SIMILARITY = 0.35
"""A loose line stays where it is unless some paragraph is this similar to it."""
MAX_TRIES = 3
"""After this many nights of model failure, a capture is filed with no language model."""
NIGHT_MINUTES = 30.0

# Models
SCORER_CONTEXT = 1024
WRITER_CONTEXT = 4096
SERVER_SECONDS = 300.0

# The store
LOCK_SECONDS = 60.0
LOG_ENTRIES = 200
TELLING_CHARS = 12
"""After a purge, other files with a sentence of it at least this long are named."""
RECENT_TIPS = 40
UNDO_DEPTH = 2000
"""How many commits back `undo` looks for an accept."""

# Finding traps
TRAP_PROBABILITY = 0.74
"""From this probability on, the classifier's word makes a sentence a trap."""
REWORDED_OVERLAP = 0.6
"""The share of a trap's words that a sentence from the same commit needs, to be its rewording.
A later sentence needs them all."""

# Search
KEYWORD_WEIGHT = 0.43
"""Keywords count for this, times the share of the query that the best page has."""
BM25_SHARE, PASSAGE_SHARE = 0.45, 0.35
LITERAL_BONUS = 0.2
"""For spelling an identifier, path or flag exactly as the query does."""
TITLE_WEIGHT = 3.0
SCALE_SHARES = (0.5, 0.3, 0.2)
"""Of a page's meaning: the whole, its best passage, its best sentence."""
CONFIDENT_SCORE = 0.30
CONFIDENT_COVERAGE = 0.7
"""By keywords alone, a confident hit has this share of the query."""
CONFIDENT_SHARE = 0.85
"""A confident hit has this share of the best score."""
CANDIDATES = 100
"""How many pages keywords and whole-page vectors each put forward for a closer look."""
REPEAT_DEPTH = 20
"""Among this many best hits, a capture that repeats a note gives way to it."""
TYPO_LETTERS = 4
TYPO_SIMILARITY = 0.8
MEND_COVERAGE = 0.8
"""Mended typos are embedded too if one page then has this share of the query."""
SNIPPET_SENTENCES, SNIPPET_CHARS = 3, 400
SNIPPET_SHARE = 0.7
EMBED_NOW_CHARS = 400_000
"""A search embeds this much new text itself. More is left to `memctl index`."""
MAX_QUERY_CHARS = 4000
CORRECTION_OVERLAP = 0.4
"""The share of words by which a correction picks out its sentence unaided."""
