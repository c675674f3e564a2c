"""Which process a session is, and whether it still runs."""

import os
from collections.abc import Iterator

from memctl.repos import read

_GO_BETWEENS = frozenset({"sh", "bash", "dash", "zsh", "fish", "env", "timeout", "uv", "uvx"})


class Process:
    """A process as it is now. `mark` is "" once it has ended, and is never used again."""

    def __init__(self, pid: int) -> None:
        self.name, self.parent, self.mark = "", 0, ""
        if os.path.isdir("/proc/self"):
            name, _, rest = read(f"/proc/{pid}/stat").partition("(")[2].rpartition(")")
            fields = rest.split()
            facts = [*fields[:2], *fields[19:20], name]
        else:
            with os.popen(f"LC_ALL=C TZ=UTC ps -o state=,ppid=,lstart=,ucomm= -p {pid}") as ps:
                fields = ps.read().split()
            facts = [*fields[:2], "-".join(fields[2:7]), " ".join(fields[7:])]
        if fields and not facts[0].startswith("Z"):
            self.name, self.parent, self.mark = facts[3], int(facts[1]), f"{pid} {facts[2]}"


def is_alive(mark: str) -> bool:
    """Whether the process that had this mark still runs."""
    return bool(mark) and Process(int(mark.split()[0])).mark == mark


def ancestors() -> Iterator[Process]:
    """This process's parent, then its parent, and so on."""
    process = Process(os.getppid())
    while process.mark:
        yield process
        process = Process(process.parent)


def agent() -> str:
    """The mark of the program that has started this hook or server, past any shell between."""
    return next((it.mark for it in ancestors() if it.name not in _GO_BETWEENS), "")
