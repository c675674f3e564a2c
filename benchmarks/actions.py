"""How often the right trap is shown before an action, and anything at all before a harmless one.

Usage: python benchmarks/actions.py [DATA] [--verbose]
"""

import argparse
import json
import tempfile
from pathlib import Path

from memctl import Memory


def measure(data: Path, *, verbose: bool = False) -> tuple[int, int]:
    """How many risky actions get one of their traps, and how many harmless ones get any."""
    right = false = 0
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory.init(folder)
        memory.import_notes(data / "notes")
        for row in map(json.loads, (data / "actions.jsonl").read_text().splitlines()):
            command, paths = (row["input"], []) if row["tool"] == "Bash" else ("", [row["input"]])
            shown = [trap.text for trap in memory.check(command, row["project"], paths=paths)]
            found = any(wanted in text for wanted in row["traps"] for text in shown)
            right, false = right + found, false + bool(shown and not row["traps"])
            if verbose and not found and (shown or row["traps"]):
                print(row["input"], *(f"wanted: {it}" for it in row["traps"]), *shown, sep="\n    ")
    return right, false


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=Path(__file__).parent / "data")
    parser.add_argument("--verbose", action="store_true")
    options = parser.parse_args()
    right, false = measure(options.data, verbose=options.verbose)
    print(f"The right trap for {right} risky actions; output for {false} harmless ones.")


if __name__ == "__main__":
    main()
