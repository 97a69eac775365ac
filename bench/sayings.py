"""Precision and recall of reading a person's turns, on the model-labelled ones in `sayings_turns.txt`.

A digest of each turn puts it in one of two halves. `--show HALF` prints that half's mistakes.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from atticd.engine.base.names import text_hash
from atticd.engine.base.sayings import instructions_in, is_filler, rules_in

HALVES = ("tuning", "held-back")
READINGS: dict[str, tuple[Callable[[str], object], set[str]]] = {
    "rule": (rules_in, {"rule"}),
    "instruction": (instructions_in, {"rule", "constraint"}),
    "filler": (is_filler, {"filler"}),
}


def turns(half: str) -> list[tuple[str, str]]:
    lines = Path(__file__).with_name("sayings_turns.txt").read_text("utf-8").splitlines()
    labelled = (line.replace("⏎", "\n").split(" ", 1) for line in lines if not line.startswith("#"))
    return [(label, text) for label, text in labelled if HALVES[text_hash(text) % 2] == half]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=HALVES)
    show = parser.parse_args().show
    for half in HALVES:
        labelled = turns(half)
        for name, (reading, labels) in READINGS.items():
            wanted = {text for label, text in labelled if label in labels}
            found = {text for _, text in labelled if reading(text)}
            right = len(wanted & found)
            print(
                f"{half}, {len(labelled)} turns, {name}: precision {right / len(found):.2f} ({right}/{len(found)}), "
                f"recall {right / len(wanted):.2f} ({right}/{len(wanted)})"
            )
            for text in sorted(wanted ^ found) if half == show else ():
                print("  missed:" if text in wanted else "  wrong:", repr(text))


if __name__ == "__main__":
    main()
