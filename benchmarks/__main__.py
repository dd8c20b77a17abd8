"""Every benchmark beside its baseline: `python -m benchmarks [NAME ...]`. Run it on a quiet machine."""

import argparse
from importlib import import_module
from pathlib import Path

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("[!_]*.py"))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(NAMES)}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)}. Choose from {', '.join(NAMES)}.")
    rows = [row for name in names for row in import_module(f"benchmarks.{name}").run()]
    print("| Work | Ours | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for row in rows:
        ours = row["ours"]
        baseline = row["baseline"]
        unit = row["unit"]
        if baseline is None:
            print(f"| {row['work']} | {figure(ours)} {unit} | | | |")
            continue
        ratio = baseline / ours if unit == "s" else ours / baseline
        print(
            f"| {row['work']} | {figure(ours)} {unit} | {figure(baseline)} {unit}: {row['baseline_name']} "
            f"| {figure(ratio)}× | {row['target']}×{'' if ratio >= row['target'] else ' (missed)'} |"
        )


if __name__ == "__main__":
    main()
