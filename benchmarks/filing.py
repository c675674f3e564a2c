"""How often the night files a labelled capture in the right place.

Usage: python benchmarks/filing.py [DATA] [--no-model]

Each capture is judged against the notes alone, as if it were the night's only one.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from pathlib import Path

from memctl import Memory
from memctl.choice import Choice
from memctl.models import crew
from memctl.night.filing import Filer
from memctl.search.vectors import Similarity
from memctl.store.captures import Capture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path(__file__).parent / "data")
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    rows = map(json.loads, (options.data / "captures.jsonl").read_text().splitlines())
    real = [row for row in rows if row["expect"] != "scrap"]
    models = crew.assemble(Choice(), print, language_models=not options.no_model)
    outcomes: Counter[str] = Counter()
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory.init(folder)
        memory.import_notes(options.data / "notes")
        filer = Filer(Similarity(models.embedder, memory.store.cache), memory.store.cache)
        for row in real:
            notes = [card.note for card in memory.catalogue(row["project"]).cards]
            capture = Capture.create(row["text"], row["project"], trap=False)
            home = filer.home(capture, notes, models.scorer)
            right = (home.id if home else "new") == row["expect"]
            outcomes["right" if right else "wrong join" if home else "needless new note"] += 1
    print(f"{len(real)} captures in {time.monotonic() - started:.0f} s: {dict(outcomes)}")


if __name__ == "__main__":
    main()
