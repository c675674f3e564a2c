"""The scorer and the writer, in this process, through llama.cpp."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
from llama_cpp import Llama

from memctl import thresholds
from memctl.errors import ModelError
from memctl.models.roles import Question

_TEMPLATE_TOKENS = 16  # An upper bound on what a chat template adds around one message.


def _load(name: str, path: Path, context: int, *, logits_all: bool = False) -> Llama:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        return Llama(
            str(path),
            n_ctx=context,
            n_threads=cores,
            n_threads_batch=cores,
            n_gpu_layers=-1,
            logits_all=logits_all,
            verbose=False,
        )
    except (ValueError, RuntimeError) as error:
        raise ModelError(
            f"llama.cpp cannot load {path}: it is damaged, or too large for this machine.",
            f"Run `memctl model pull --force {name}`, or choose another model.",
        ) from error


class LlamaScorer:
    """Likelihoods from a small model. Asking twice about one context reads it once."""

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        self._path = path

    @cached_property
    def _model(self) -> Llama:
        return _load(self.name, self._path, thresholds.SCORER_CONTEXT, logits_all=True)

    def likelihood(self, context: str, text: str) -> float | None:
        """Mean log-probability of a token of `text` after `context`; None if they do not fit."""
        model = self._model
        prefix = model.tokenize(context.encode())
        tokens = model.tokenize(text.encode(), add_bos=False)
        if len(prefix) + len(tokens) > model.n_ctx():
            return None
        try:
            if model.input_ids[: model.n_tokens][: len(prefix)].tolist() != prefix:
                model.n_tokens = 0
                model.eval(prefix)
            model.n_tokens = len(prefix)
            model.eval(tokens)
        except RuntimeError as error:
            raise ModelError(f"The scorer {self.name} failed: {error}") from error
        logits = model.scores[len(prefix) - 1 : model.n_tokens - 1]
        return float(Llama.logits_to_logprobs(logits)[np.arange(len(tokens)), tokens].mean())


class LlamaWriter:
    """A chat model whose sampling is bound to the question's schema by a grammar."""

    def __init__(self, name: str, path: Path, context: int) -> None:
        self.name = name
        self._path = path
        self._context = context

    @cached_property
    def _model(self) -> Llama:
        return _load(self.name, self._path, self._context)

    def fits(self, question: Question) -> bool:
        """Whether the whole question and its longest answer fit the model's context."""
        prompt = sum(
            len(self._model.tokenize(message["content"].encode())) + _TEMPLATE_TOKENS
            for message in question.messages
        )
        return prompt + question.max_tokens <= self._context

    def answer(self, question: Question) -> str:
        """The answer's one field."""
        try:
            completion = self._model.create_chat_completion(
                cast(Any, question.messages),
                response_format={"type": "json_object", "schema": question.schema},
                max_tokens=question.max_tokens,
                temperature=0,
            )
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"The writer {self.name} failed: {error}") from error
        return question.read(completion)
