"""How many made-up secrets redaction catches, and how many lines of installed source and docs it alters.

The folders are those of `bench.corpus`, which `ATTICD_CORPUS` replaces. `--show` prints each miss and each
altered line, so that they can be judged.
"""

import argparse
import time

from atticd.engine.base.redact import redact
from atticd.engine.base.redact.scan import secrets
from bench import corpus, secrets_forms

SEEDS = 20


def measure_catching(show: bool) -> None:
    forms = secrets_forms.ALL
    cases = [case for seed in range(SEEDS) for case in secrets_forms.filled(forms, seed)]
    missed = sorted(
        (form, text) for form, text, secret in cases if secrets_forms.is_left(secret, redact(text))
    )
    for _, text in missed if show else ():
        print("missed:", repr(redact(text)))
    print(f"Caught: {1 - len(missed) / len(cases):.1%} of {len(cases):,} secrets in {len(forms)} forms")


def _cpu_seconds(notes: list[str]) -> float:
    started = time.process_time()
    for note in notes:
        redact(note)
    return time.process_time() - started


def measure_cost() -> None:
    prose = " ".join(corpus.sentences(8000))
    for size in (100, 2048):
        notes = [prose[start : start + size] for start in range(0, len(prose), size)]
        seconds = min(_cpu_seconds(notes) for _ in range(5))
        print(f"CPU for {size} bytes of prose: {seconds / len(notes) * 1e6:.1f} µs")


def measure_altering(show: bool) -> None:
    lines = altered = 0
    for text in corpus.texts():
        lines += text.count("\n")
        starts = set()
        for start, end in secrets(text):
            first = text.rfind("\n", 0, start) + 1
            if show and first not in starts:
                after = text[end : end + 30].partition("\n")[0]
                print("altered:", repr(f"{text[first:start][-70:].lstrip()}⟦{text[start:end][:50]}⟧{after}"))
            starts.add(first)
        altered += len(starts)
    print(
        f"Installed source and docs: {altered:,} of {lines:,} lines altered, {altered / lines * 1e5:.2f} in 100,000"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true")
    show = parser.parse_args().show
    measure_catching(show)
    measure_cost()
    measure_altering(show)


if __name__ == "__main__":
    main()
