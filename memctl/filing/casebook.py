"""The numbers behind each filing, kept on the machine that ran the night."""

from collections.abc import Container
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from memctl import thresholds
from memctl.filing.verdicts import Candidate
from memctl.store.journal import Journal

_FOLDER = "cases"


@dataclass(frozen=True)
class Case:
    """How one night decided on one capture."""

    main: str
    """The commit whose notes were the candidates."""
    decision: str
    note: str | None
    reason: str
    scrap: float
    """The probability that it is a scrap."""
    candidates: list[Candidate]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> Self:
        """A case as it was stored."""
        return replace(cls(**data), candidates=[Candidate(**it) for it in data["candidates"]])


class Casebook:
    """Cases by capture. One that is rejected and filed again has several, oldest first."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def captures(self) -> list[str]:
        """The ids of the captures that have a case, oldest first."""
        return self._journal.names(_FOLDER)

    def of(self, capture: str) -> list[Case]:
        """One capture's cases."""
        return list(map(Case.parse, self._journal.get(f"{_FOLDER}/{capture}", [])))

    def record(self, cases: dict[str, Case]) -> None:
        """Add a night's cases, and let the oldest go."""
        for capture, case in cases.items():
            kept = [*self.of(capture), case][-thresholds.MAX_TRIES :]
            self._journal.put(f"{_FOLDER}/{capture}", list(map(asdict, kept)))
        for capture in self.captures()[: -thresholds.CASES]:
            self._journal.drop(f"{_FOLDER}/{capture}")

    def forget(self, captures: Container[str], notes: Container[str]) -> None:
        """Drop the cases of some captures, and any that names a note which is not among `notes`."""
        for capture in self.captures():
            cases = self.of(capture)
            named = [it.note for it in cases] + [
                it.note for case in cases for it in case.candidates
            ]
            if capture in captures or not all(it in notes for it in named if it):
                self._journal.drop(f"{_FOLDER}/{capture}")
