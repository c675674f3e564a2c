"""Which files each commit changed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from memctl.store.git import FILE_MODES, Git

_RAW = "--raw", "-z", "--no-abbrev", "--find-renames"


@dataclass(frozen=True)
class FileChange:
    """One file before and after. A blob is None where there was no regular file."""

    old_path: str
    path: str
    old: str | None
    new: str | None


@dataclass
class Step:
    """A commit, compared with one of its parents."""

    commit: str
    parents: list[str]
    date: str
    author: str
    message: str
    changes: list[FileChange] = field(default_factory=list)


def steps(git: Git, revisions: Sequence[str], extensions: Sequence[str]) -> list[Step]:
    """The commits that touch such files, parents first. A merge has a step for each parent."""
    output = git.run(
        "--no-literal-pathspecs",
        "log",
        *("--topo-order", "--reverse", "--full-history", "--root", "--diff-merges=separate"),
        *(*_RAW, "--no-ext-diff", "--no-relative", "--no-follow", "--no-color"),
        "--format=%x01%H%n%P%n%aI%n%aN%n%B",
        *revisions,
        "--",
        *(f":(icase)*.{extension}" for extension in extensions),
    )
    found: list[Step] = []
    fields = iter(output.split("\0"))
    for head in (part.lstrip("\n") for part in fields):
        if head.startswith("\x01"):
            commit, parents, date, author, message = head[1:].split("\n", 4)
            found.append(Step(commit, parents.split(), date, author, message))
        elif head:
            found[-1].changes.append(_change(head, fields))
    return found


def changes(git: Git, command: str, *args: str) -> list[FileChange]:
    """The output of `diff-tree` or `diff-index`."""
    fields = iter(git.names(command, *_RAW, "-r", *args, "--"))
    return [_change(head, fields) for head in fields]


def renamed(path: str, later: Iterable[FileChange]) -> str:
    """A file's name after these changes."""
    for change in later:
        path = change.path if change.old_path == path else path
    return path


def _change(head: str, fields: Iterator[str]) -> FileChange:
    old_mode, new_mode, old, new, status = head.removeprefix(":").split()
    old_path = next(fields)
    return FileChange(
        old_path,
        next(fields) if status[0] in "RC" else old_path,
        old if old_mode in FILE_MODES else None,
        new if new_mode in FILE_MODES else None,
    )
