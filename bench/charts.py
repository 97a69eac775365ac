"""Draws the race's saved results: `python -m bench.charts [FOLDER]`."""

import json
import sys
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench.peers import ATTICD, SCRATCH
from bench.race import RESULTS

_COLOURS = {ATTICD: "#1a6fb5", "Redis": "#c4452f", "Valkey": "#8a8f98"}
_RATIO_SHOWN_MAX = 2.5  # a longer bar is cut, and its label gives the figure
_PART_LABELS = {"keys10x": "10× the keys", "interpreted": "interpreted", "slow": "simulated slow disk"}


def scaling(results: dict[str, Any]) -> Figure:
    figure = Figure(figsize=(11, 6.5), layout="constrained")
    measures = (("rate", "requests a second"), ("p99_ms", "p99, ms"), ("cpu_us", "server CPU a request, µs"))
    for row, name in zip(figure.subplots(2, 3), ("SET", "GET"), strict=True):
        events = [event for event in results["strings"] if event["name"] == name and event["pipeline"] == 1]
        clients = [event["clients"] for event in events]
        for axes, (measure, label) in zip(row, measures, strict=True):
            for system, colour in _COLOURS.items():
                values = [event["systems"][system][measure] for event in events]
                axes.plot(clients, values, marker="o", color=colour, label=system)
            if name == "SET" and measure == "rate":
                axes.axhline(
                    events[0]["bare_syncs"], color="black", linestyle=":", label="bare syncs a second"
                )
            axes.set(xscale="log", title=f"{name}: {label}", xlabel="clients", ylim=(0, None))
            axes.set_xticks(clients, map(str, clients))
            axes.minorticks_off()
            axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].legend(frameon=False)
    return figure


def ratios(results: dict[str, Any]) -> Figure:
    bars = [
        (event["title"] + (f" ({_PART_LABELS[part]})" if part in _PART_LABELS else ""), event)
        for part, events in results.items()
        if part != "sqlite"
        for event in events
    ]
    figure = Figure(figsize=(10, 1 + 0.27 * len(bars)), layout="constrained")
    axes = figure.subplots()
    for place, (_, event) in enumerate(bars):
        ratio, (low, high) = event["ratio"], event["spread"]
        axes.barh(place, ratio, color=_COLOURS[ATTICD if ratio >= 1 else "Redis"])
        axes.plot([low, high], [place, place], color="black", linewidth=0.8)
        axes.text(0.02, place, f"{ratio:.2f}", color="white", va="center", fontsize=8)
    axes.set_xlim(0, _RATIO_SHOWN_MAX)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_yticks(range(len(bars)), [title for title, _ in bars], fontsize=9)
    axes.set_ylim(len(bars) - 0.5, -0.5)
    axes.set_xlabel("rate over the faster of Redis and Valkey (line: range of rounds)")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else SCRATCH
    results = json.loads(RESULTS.read_text())
    for draw in (ratios, scaling) if "strings" in results else (ratios,):
        draw(results).savefig(path := folder / f"race-{draw.__name__}.png", dpi=100)
        print(f"wrote {path}")


if __name__ == "__main__":
    main()
