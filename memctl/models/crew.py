"""Choosing and loading the models for one night."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from memctl.choice import Choice
from memctl.errors import ModelError
from memctl.models import hub
from memctl.models.roles import Embedder, Scorer, Writer
from memctl.progress import Say, ignore


@dataclass
class Crew:
    """The models at hand, and a word on each one that is not."""

    embedder: Embedder
    scorer: Scorer | None = None
    writer: Writer | None = None
    notices: list[str] = field(default_factory=list)


def load_embedder(choice: Choice, say: Say) -> Embedder:
    """The embedder, downloaded on first use."""
    from memctl.models.embedder import OnnxEmbedder

    name = choice.names["embedder"]
    model = hub.pull(name, say, embedder=True)
    return OnnxEmbedder(name, model, model.with_name(hub.TOKENIZER))


def check_files(names: Iterable[str]) -> None:
    """Raise for a model that was named by its path and is not there, or that does not load."""
    for name in names:
        found = hub.locate(name) if hub.is_hub_name(name) else hub.pull(name, ignore, embedder=True)
        if found and found.suffix != ".onnx" and hub.has_llama():
            from memctl.models.llama import check_loads

            check_loads(name, found)


def assemble(
    choice: Choice, say: Say, *, language_models: bool = True, embedder: Embedder | None = None
) -> Crew:
    """Gather what is available. A writer that the owner named must be; the defaults may not."""
    crew = Crew(embedder or load_embedder(choice, say))
    verbatim = "No language model ran: captures were filed word for word, by embeddings."
    if not language_models:
        crew.notices.append(verbatim)
        return crew
    crew.writer = _writer(choice, say)
    try:
        crew.scorer = _scorer(choice, say)
    except ModelError as error:
        lead = "No scorer ran: captures were filed by embeddings." if crew.writer else verbatim
        crew.notices.append(f"{lead} {error}")
    if crew.scorer and not crew.writer:
        crew.notices.append(
            "No writer ran: captures were filed word for word. "
            "`memctl model pull` gets the default one (a 3.4 GB download)."
        )
    return crew


def _scorer(choice: Choice, say: Say) -> Scorer:
    if not hub.has_llama():
        raise ModelError("llama.cpp is not installed.", hub.INSTALL_LLM)
    from memctl.models.llama import LlamaScorer

    name = choice.names["scorer"]
    return LlamaScorer(name, hub.pull(name, say))


def _writer(choice: Choice, say: Say) -> Writer | None:
    name = choice.names["writer"]
    if choice.server:
        from memctl.models.server import ServerWriter

        return ServerWriter(name, choice.server, choice.context, os.environ.get("MEMCTL_API_KEY"))
    if not choice.writer and not (hub.has_llama() and hub.locate(name)):
        return None  # Gigabytes are never downloaded unasked.
    if not hub.has_llama():
        raise ModelError(f"The writer {name} needs llama.cpp.", hub.INSTALL_LLM)
    from memctl.models.llama import LlamaWriter

    return LlamaWriter(name, hub.pull(name, say), choice.context)
