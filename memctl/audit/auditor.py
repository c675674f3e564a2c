"""The facade for work on any repository. It needs no store, but knows one when it is in one."""

from pathlib import Path

from memctl.audit import check, losses, mend
from memctl.audit.repository import Repository
from memctl.errors import NoMatchError
from memctl.guard import Verdict
from memctl.search import brief
from memctl.store import rulings
from memctl.store.caller import Caller
from memctl.store.snapshot import WorkTree


class Auditor:
    """Guards and audits the markdown of the git repository at a path."""

    def __init__(self, path: Path | str) -> None:
        self.repository = Repository(Path(path))
        store = self.repository.store
        self._caller = Caller.of(store.config, None, None) if store else Caller()
        self._caller.check_unconfined("audit a store")

    def guard(
        self, span: str | None = None, *, traps_only: bool = False, floor: float | None = None
    ) -> Verdict:
        """Judge a range `A..B`, or without one, what is staged."""
        if span is None:
            return check.check_staged(self.repository, traps_only=traps_only, floor=floor)
        return check.check_range(self.repository, span, traps_only=traps_only, floor=floor)

    def audit(self) -> losses.Audit:
        """The traps that HEAD's history once held, and that neither HEAD nor the work tree does."""
        repository = self.repository
        if repository.git.resolve("HEAD") is None:
            return losses.Audit()
        head = repository.commit("HEAD")
        committed, working = repository.files(head), repository.working_files()
        # A file that is being edited counts in both its versions.
        edited = {
            f"HEAD:{path}": data for path, data in committed.items() if working.get(path) != data
        }
        ruled = repository.rulings(WorkTree(repository.root).read(rulings.FILE), head)
        result = losses.audit(repository, [head.id], edited | working, ruled)
        result.shallow = repository.git.run("rev-parse", "--is-shallow-repository") == "true"
        return result

    def restore(self, words: str) -> mend.Mended:
        """Put back the lost or reworded trap that has this id, or these words."""
        return self._done(mend.restore(self.repository, mend.find_loss(self.audit(), words)))

    def rule(self, verb: rulings.Verb, words: str, reason: str = "") -> mend.Mended:
        """Mark, unmark or retire the sentence with these words, or the lost trap with this id."""
        self._caller.check_owner("rule on a store's traps")
        try:
            text, paths = mend.find_sentence(self.repository, words, whole=verb == "retired")
        except NoMatchError as error:
            try:
                loss = mend.find_loss(self.audit(), words)
            except NoMatchError:
                raise error from None
            text, paths = loss.text, [loss.path]
        return self._done(mend.rule(self.repository, verb, text, paths, reason))

    def _done(self, mended: mend.Mended) -> mend.Mended:
        if self.repository.store:
            brief.refresh(self.repository.store)
        return mended
