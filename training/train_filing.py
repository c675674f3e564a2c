"""Fit the filing weights to the labelled sets in benchmarks/, and write them into the package.

Usage: python training/train_filing.py [CACHE]

It also prints how each set fares under weights from the other projects alone. It takes about four
minutes on 2 cores, or seconds with a CACHE folder from an earlier run.
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from memctl import thresholds
from memctl.choice import Choice
from memctl.filing import evaluation, weights
from memctl.filing.evaluation import UNTRAINED, Bench, Examined, Sample
from memctl.filing.shelf import Volume
from memctl.models import crew
from memctl.store.cache import Cache
from memctl.store.notes import Note

SETS = [Path(__file__).parent.parent / "benchmarks" / name for name in ("data", "second")]


def shelves(sample: Sample, volumes: list[Volume]) -> Iterator[list[Volume]]:
    """Its project's notes, then a few of them, as in a store that has just been started."""
    own = [it for it in volumes if it.note.project == sample.capture.project]
    yield own
    chance = random.Random(sample.capture.text)
    home = [it for it in own if it.note.id == sample.expect and chance.random() < 0.6]
    others = [it for it in own if it.note.id != sample.expect]
    yield home + chance.sample(others, chance.randint(1 - len(home), 3))


def examine(bench: Bench, samples: list[Sample], volumes: list[Volume]) -> list[list[Examined]]:
    """Each sample on each of its shelves."""
    return [[bench.examine(it, shelf) for shelf in shelves(it, volumes)] for it in samples]


def fit(examined: list[list[Examined]]) -> weights.Weights:
    """Weights for all of these."""
    return UNTRAINED.refit([it.lesson for its in examined for it in its], thresholds.TRAINING_PULL)


def main() -> None:
    paths = sorted(path for folder in SETS for path in folder.glob("notes/*/*.md"))
    volumes = [
        Volume(Note(f"{it.parent.name}/{it.stem}", str(it), it.read_text("utf-8"))) for it in paths
    ]
    sets = {it.name: evaluation.parse((it / "captures.jsonl").read_text("utf-8")) for it in SETS}
    samples = sorted(
        (it for its in sets.values() for it in its), key=lambda it: it.capture.project or ""
    )
    models = crew.assemble(Choice(), print)
    with tempfile.TemporaryDirectory() as scratch:
        cache = Cache(Path(sys.argv[1] if sys.argv[1:] else scratch))
        # The first look chooses the finalists, so it is fitted first.
        first = fit(examine(Bench(crew.Crew(models.embedder), cache, UNTRAINED), samples, volumes))
        examined = examine(Bench(models, cache, first), samples, volumes)
    pairs = list(zip(samples, examined, strict=True))
    without = {
        project: fit([its for it, its in pairs if it.capture.project != project])
        for project in {it.capture.project for it in samples}
    }
    for name, members in sets.items():
        own = [(its[0], without[it.capture.project]) for it, its in pairs if it in members]
        print(name, evaluation.figures([it for it, _ in own], [it for _, it in own]))
    Path(str(weights.SHIPPED)).write_bytes(fit(examined).dump())


if __name__ == "__main__":
    main()
