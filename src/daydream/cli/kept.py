"""`daydream kept`."""

import time
from pathlib import Path

import click

from daydream._errors import DaydreamError, suggest
from daydream._paths import RESULTS


@click.command()
@click.argument("tiers", metavar="[TIER]...", nargs=-1)
@click.option("--free", is_flag=True, help="Delete them. The results in use stay.")
def kept(tiers: tuple[str, ...], free: bool) -> None:
    """List the corpora and models that are kept, or free their space.

    A build keeps a copy of each one that it finishes. When its settings come back, so does it.
    """
    folders = {path.parent.name: path.parent for path in sorted(RESULTS.glob("*/kept"))}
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
    from daydream._provenance import provenance_of
    from daydream.workflow.kept import entries
    from daydream.workflow.staleness import changes

    found = entries(folder)
    for entry in (entry for entry in found if entry.is_costly):
        made, current = entry.made, provenance_of(entry.result)
        if current and current.outputs == made.outputs and entry.result.exists():
            note = "in use"
        elif not made.stage:
            note = "has no provenance"
        elif current and current.stage:
            note = changes(current.settings, made.settings) or (
                "other code" if current.code != made.code else "other inputs"
            )
        else:
            note = ""
        day = time.strftime("%Y-%m-%d %H:%M", time.localtime(made.ended))
        click.echo(f"{day}  {_size(entry.size):>9}  {entry.path / next(iter(made.outputs))}  {note}".rstrip())
    return sum(entry.size for entry in found)


def _free(folder: Path) -> int:
    from daydream._files import remove
    from daydream.workflow.claims import Claims
    from daydream.workflow.kept import entries, put_back

    claims = Claims(click.echo)
    claims.take([folder.name])
    put_back(folder)  # after a killed build, the copy may be the only one
    size = sum(entry.size for entry in entries(folder))
    remove(folder / "kept")
    claims.release()
    return size


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 1e5 else f"{count / 1e3:,.0f} kB"
