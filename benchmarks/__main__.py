"""Runs the speed benchmarks, and prints each beside its baseline. Run it on a quiet machine."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks._shared import Measurement

# Each module whose name has no leading underscore is a benchmark. Its `run` returns its measurements.
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}. Choose from {', '.join(NAMES)}.")
    measurements = []
    for name in names:
        measurements += import_module(f"benchmarks.{name}").run()
    print("| Work | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for measurement in measurements:
        print(f"| {' | '.join(_table_cells(measurement))} |")


def _table_cells(measurement: Measurement) -> list[str]:
    work, unit, ours, baseline, baseline_name, target = measurement
    cells = [work, f"{_format_number(ours)} {unit}"]
    if baseline is None:
        return [*cells, "", "", ""]
    ratio = baseline / ours if unit == "s" else ours / baseline
    return [
        *cells,
        f"{_format_number(baseline)} {unit}: {baseline_name}",
        f"{_format_number(ratio)}×",
        f"{target}×" if ratio >= target else f"{target}× (missed)",
    ]


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
