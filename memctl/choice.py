"""Which models the owner asked for. The store reads this setting, and the models obey it."""

import os
from dataclasses import dataclass, replace
from typing import Self

from memctl import thresholds

EMBEDDER = "Xenova/all-MiniLM-L6-v2"
SCORER = "HuggingFaceTB/SmolLM2-135M-Instruct"
WRITER = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True)
class Choice:
    """The `[models]` table. An empty name means the default."""

    embedder: str = ""
    scorer: str = ""
    writer: str = ""
    server: str = ""
    context: int = thresholds.WRITER_CONTEXT

    def with_environment(self) -> Self:
        """This choice, overridden by MEMCTL_MODEL and MEMCTL_SERVER."""
        return replace(
            self,
            writer=os.environ.get("MEMCTL_MODEL") or self.writer,
            server=os.environ.get("MEMCTL_SERVER") or self.server,
        )

    @property
    def names(self) -> dict[str, str]:
        """The model for each role."""
        return {
            "embedder": self.embedder or EMBEDDER,
            "scorer": self.scorer or SCORER,
            "writer": self.writer or ("default" if self.server else WRITER),
        }

    @property
    def local_names(self) -> list[str]:
        """The models that run on this machine, each once."""
        local = (name for role, name in self.names.items() if role != "writer" or not self.server)
        return list(dict.fromkeys(local))
