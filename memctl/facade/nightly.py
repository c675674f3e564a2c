"""Running the night, and tuning it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING

from memctl.choice import Choice
from memctl.errors import MemctlError
from memctl.facade.searching import Searching
from memctl.models import crew
from memctl.night.report import Report
from memctl.search import brief
from memctl.store import nights

if TYPE_CHECKING:
    from memctl.filing import calibration, evaluation


class Nightly(Searching):
    """Models are loaded only when there is work for them."""

    def consolidate(
        self,
        *,
        dry_run: bool = False,
        models: crew.Crew | Choice | None = None,
        language_models: bool = True,
        minutes: float | None = None,
    ) -> Report:
        """Run a night: file the pending captures, and rebuild the review branch."""
        from memctl.night.run import Night  # It brings numpy, which other commands do without.

        choice = models if isinstance(models, Choice) else self.model_choice
        embedder = cache(lambda: crew.load_embedder(choice, self._say))

        def assemble(language: bool) -> crew.Crew:
            language &= language_models
            if isinstance(models, crew.Crew):
                return models if language else crew.Crew(models.embedder)
            return crew.assemble(choice, self._say, language_models=language, embedder=embedder())

        self._caller.check_unconfined("run the night")
        if not dry_run:
            nights.check_here(self.store)
        minutes = self.store.config.night.minutes if minutes is None else minutes
        report = Night(self.store, assemble, self._progress, minutes, dry_run=dry_run).run()
        if not dry_run:
            brief.refresh(self.store)
        return report

    def report_death(self, cause: str, began: datetime) -> None:
        """After a night's process has failed: log and alert, unless it did so itself."""
        if not self.store.is_held("night"):
            nights.record_death(self.store, cause, began)

    def calibrate(self, *, writer: bool = False) -> calibration.Calibrated:
        """Refit filing to the owner's decisions. With `writer`, see whether its opinion helps."""
        from memctl.filing import calibration
        from memctl.filing.examiner import Examiner

        self._caller.check_owner("calibrate")
        if not writer:
            return calibration.calibrate(self.store, None)
        asked = crew.assemble(self.model_choice, self._say).writer
        if asked is None:
            raise MemctlError("There is no writer to ask.", "Run `memctl model pull`.")
        examiner = Examiner(self._load_similarity(), self.store.cache)
        return calibration.calibrate(self.store, partial(examiner.opinion, asked))

    def reset_calibration(self) -> None:
        """File by the shipped weights again."""
        from memctl.filing import calibration

        self._caller.check_owner("calibrate")
        calibration.reset(self.store)

    def evaluate_filing(
        self, samples: Sequence[evaluation.Sample], *, language_models: bool = True
    ) -> dict[str, evaluation.Figures]:
        """How the night would file captures whose right place is known. Nothing is changed."""
        from memctl.filing import evaluation, weights

        models = crew.assemble(self.model_choice, self._say, language_models=language_models)
        bench = evaluation.Bench(models, self.store.cache, weights.Weights.of(self.store.tip()))
        notebook = self._notebook()
        return bench.evaluate(samples, notebook.read(notebook.ids())[0], self._progress)
