"""Sentence vectors from an ONNX transformer."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from memctl.errors import ModelError
from memctl.models.roles import Vectors

_RECENT = 2048
_WINDOW = 254  # MiniLM was trained on 256 tokens, two of them special.


class OnnxEmbedder:
    """Mean-pooled token vectors. A long text is read in windows, never cut."""

    def __init__(self, name: str, model: Path, tokenizer: Path) -> None:
        self.name = name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A sentence is too small to share. Callers use threads.
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            self._session = onnxruntime.InferenceSession(
                model, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(
                f"The embedder {name} is damaged: {error}", "Run `memctl model pull --force`."
            ) from error
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._vector = lru_cache(_RECENT)(self._pool)  # Headings recur from note to note.

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text.

        Texts run one at a time: a quantised model scales by the batch, so batching would make
        a text's vector depend on its neighbours.
        """
        vectors = np.array([self._vector(text) for text in texts], dtype=np.float32)
        vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True)
        return vectors

    def _pool(self, text: str) -> Vectors:
        first, *tokens, last = self._tokenizer.encode(text, padding=None, truncation=None).ids
        windows = (tokens[at : at + _WINDOW] for at in range(0, len(tokens) or 1, _WINDOW))
        states = np.concatenate([self._run([first, *window, last]) for window in windows])
        return np.asarray(states.mean(axis=0))

    def _run(self, tokens: list[int]) -> Vectors:
        ids = np.array([tokens], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        return np.asarray(self._session.run(None, {key: feed[key] for key in self._inputs})[0][0])
