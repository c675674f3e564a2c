"""Copying a folder of markdown into the record. The source is only read."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, field
from pathlib import Path

from memctl import thresholds
from memctl.errors import MemctlError, UsageError
from memctl.store import names
from memctl.store.notes import Notebook, Problem
from memctl.store.snapshot import Overlay
from memctl.store.store import Store
from memctl.text import secrets
from memctl.text.document import Document
from memctl.text.encoding import decode


@dataclass
class Imported:
    """The outcome of an import."""

    imported: int = 0
    skipped: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    """Files that came in, with something to say about them."""


def import_notes(store: Store, source: Path, project: str | None = None) -> Imported:
    """Add each markdown file under `source` as a note, in one commit. None is overwritten."""
    source = source.expanduser().resolve()
    if not source.exists():
        raise UsageError(f"There is nothing at {source}.", "Give a folder of markdown files.")
    if source == store.root or any(
        source.is_relative_to(store.root / it) for it in astuple(store.folders)
    ):
        raise MemctlError(
            f"{source} is already part of the store.", "There is no need to import it."
        )
    base = source if source.is_dir() else source.parent
    prefix = f"{names.check_project(project)}/" if project else ""
    result = Imported()
    changes = {}
    with store.lock():
        view = Overlay(store.view())
        notebook = Notebook(view, store.folders)
        for file in _walk(source, store.root) if source.is_dir() else [source]:
            name = file.relative_to(base).as_posix()
            try:
                data, warning = _read(file, base)
                id = _vacant(notebook, view, prefix + names.stem(name), data)
            except (MemctlError, OSError) as error:
                reason = error.strerror if isinstance(error, OSError) else error
                result.skipped.append(Problem(name, str(reason)))
                continue
            notebook.reserve(id)
            changes[notebook.path(id)] = data
            view.apply({notebook.path(id): data})
            result.warnings += [Problem(name, warning)] if warning else []
        if changes:
            store.commit(changes, f"Import {len(changes)} notes from {source.name}")
    result.imported = len(changes)
    return result


def _walk(folder: Path, store: Path) -> Iterator[Path]:
    """Every file, and each folder that is not entered."""
    try:
        entries = sorted(folder.iterdir())
    except OSError:
        yield folder
        return
    for entry in entries:
        if entry.is_dir() and not (entry.is_symlink() or entry.name[0] == "." or entry == store):
            yield from _walk(entry, store)
        elif entry.name != ".git":
            yield entry


def _read(file: Path, base: Path) -> tuple[bytes, str]:
    """A file's content as UTF-8, and any warning. Raises with the reason to skip it."""
    if file.is_symlink() and not (file.is_file() and file.resolve().is_relative_to(base)):
        raise MemctlError("a link to something other than a file in the folder")
    if file.name.startswith("."):
        raise MemctlError("hidden")
    if file.is_dir():
        raise MemctlError("a folder that cannot be read, or the store itself")
    if not file.is_file() or not names.is_markdown(file.name):
        raise MemctlError("not a markdown file")
    if file.stat().st_size > thresholds.MAX_NOTE_BYTES:
        raise MemctlError(f"over {thresholds.MAX_NOTE_BYTES:,} bytes; split it")
    data = file.read_bytes()
    text = decode(data)
    if kind := secrets.find(text):
        raise MemctlError(f"holds a secret ({kind}); take it out and import again")
    converted = "" if text.encode() == data else "converted to UTF-8"
    return text.encode(), Document.parse(text).problem or converted


def _vacant(notebook: Notebook, view: Overlay, id: str, data: bytes) -> str:
    if twin := notebook.twin(id):
        if view.read(notebook.path(twin)) == data:
            raise MemctlError(f"already there as {twin}")
        raise MemctlError(f"the note {twin} exists with other text; see `memctl propose`")
    return notebook.place(id)
