"""`daydream kept`, which lists or deletes the copies of earlier corpora and models."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from daydream.util.errors import DaydreamError, suggest
from daydream.util.paths import RESULTS

if TYPE_CHECKING:
    from daydream.pipeline.kept import KeptResult


@click.command()
@click.argument("tiers", metavar="[TIER]...", nargs=-1)
@click.option("--free", is_flag=True, help="Delete them. The results in use stay.")
def kept(tiers: tuple[str, ...], free: bool) -> None:
    """List the corpora and models that are kept, or free their space.

    A build keeps a copy of each one that it finishes. When its settings come back, so does it.
    """
    folders = {path.parts[1]: path.parents[1] for path in sorted(RESULTS.glob("*/kept/[!.]*"))}
    for tier in tiers:
        if not (RESULTS / tier).is_dir() or Path(tier).name != tier:
            raise DaydreamError(f'results/ has no tier "{tier}". {suggest(tier, folders) if folders else ""}')
    chosen = [folder for name, folder in folders.items() if name in tiers or not tiers]
    if not chosen:
        click.echo("Nothing is kept.")
    elif free:
        click.echo(f"Freed {_size(sum(map(_free, chosen)))}.")
    else:
        click.echo(f"{_size(sum(map(_list, chosen)))} in all. `daydream kept --free` frees it.")


def _list(folder: Path) -> int:
    """Print a line for each corpus, model and network, and one for all shards. Return the bytes in all."""
    from daydream.pipeline.kept import MAIN_RESULTS, entries
    from daydream.util.tables import aligned_lines

    found = entries(folder)
    rows = []
    for entry in found:
        if entry.name in MAIN_RESULTS:
            day = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.record.ended))
            rows.append((day, _size(entry.size), str(entry.path / entry.name), _note(entry)))
    if others := [entry.size for entry in found if entry.name not in MAIN_RESULTS]:
        rows.append(("", _size(sum(others)), str(folder / "kept"), f"{len(others)} shards or other parts"))
    for line in aligned_lines(rows, "<><<"):
        click.echo(line)
    return sum(entry.size for entry in found)


def _note(entry: "KeptResult") -> str:
    """Say what sets a kept result apart from the one in use."""
    from daydream.results.provenance import describe_changes

    in_use = entry.record_in_use()
    if in_use and in_use.outputs == entry.record.outputs and (entry.tier_folder / entry.name).exists():
        return "in use"
    if not entry.record.stage:
        return "has no provenance"
    if not in_use or not in_use.stage:
        return ""
    other_cause = "other code" if in_use.code != entry.record.code else "other inputs"
    return describe_changes(in_use.settings, entry.record.settings) or other_cause


def _free(folder: Path) -> int:
    from daydream.pipeline import locks
    from daydream.pipeline.kept import entries, put_model_back
    from daydream.util.files import remove

    try:
        locks.lock(folder)
    except locks.TierBusy as busy:
        click.echo(f"Waiting for another build of {folder} to end.")
        busy.wait()
        return _free(folder)
    put_model_back(folder)  # After a killed build, the copy may be the only one.
    size = sum(entry.size for entry in entries(folder))
    remove(folder / "kept")
    locks.release_all()
    return size


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e5 else f"{count / 1e3:,.0f} kB"
