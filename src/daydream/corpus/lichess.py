"""Takes games from Lichess's open database, which has a *dump* for each month: a PGN file packed by zstd."""

import hashlib
import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from daydream.corpus.download import Download, RemoteFileForbidden, RemoteFileNotFound, ServerUnreachable
from daydream.corpus.report import require_usable
from daydream.corpus.selection import GameSelection, write_selected
from daydream.corpus.sources import TextStream
from daydream.corpus.standard import CHESS
from daydream.corpus.text_games import read_text_games
from daydream.corpus.unpack import open_zstd, read_blocks
from daydream.settings import CorpusSettings
from daydream.util.errors import DaydreamError

log = logging.getLogger(__name__)


def download_month(month: str, out: Path, settings: CorpusSettings) -> None:
    """Write one month's share of a tier's games to `out`. `month` has the form YYYY-MM.

    The dump is streamed until it has given that many games, and is never stored.
    """
    folder_url = settings.lichess.url.rstrip("/")
    dump_name = f"lichess_db_standard_rated_{month}.pgn.zst"
    selection = replace(GameSelection.from_settings(settings), quota=_quota_per_month(settings))
    raw_inputs: dict[str, str] = {}
    try:
        # The list of hashes is fetched first, so that a failure there wastes no download.
        published_hashes = _fetch_published_hashes(folder_url, dump_name)
        with Download(f"{folder_url}/{dump_name}") as download:
            blocks = _unpack_dump(download, dump_name, published_hashes, raw_inputs)
            batches = read_text_games(TextStream.from_blocks(dump_name, blocks), f"lichess:{month}", CHESS)
            write_selected(require_usable(batches, download.url, ""), out, selection, raw_inputs)
    except RemoteFileNotFound as error:
        raise DaydreamError(
            f"{error} Lichess has a dump for each finished month since 2013-01. "
            "Check corpus.lichess.months and corpus.lichess.url."
        ) from None
    except ServerUnreachable as error:
        raise DaydreamError(
            f"{error} With no network, point the tier at a local file "
            "(tiers.NAME.corpus.source: games.pgn.zst), or build the regular-selfplay tier."
        ) from None


def _quota_per_month(settings: CorpusSettings) -> int | None:
    if settings.games is None:
        return None
    month_count = len(set(settings.lichess.months))
    return (settings.games + month_count - 1) // month_count  # rounded up


def _fetch_published_hashes(folder_url: str, dump_name: str) -> list[str]:
    """Return the hashes that the folder's sha256sums.txt gives for a dump. There may be none."""
    try:
        with Download(f"{folder_url}/sha256sums.txt") as download:
            lines = download.readall().decode(errors="replace").splitlines()
    except (RemoteFileNotFound, RemoteFileForbidden):
        return []  # A mirror may have no list, or refuse to show it.
    hashes = []
    for line in lines:
        fields = line.split()
        # sha256sum may write "*" or "./" before a name.
        if len(fields) == 2 and fields[1].lstrip("*./") == dump_name:
            hashes.append(fields[0].lower())
    return hashes


def _unpack_dump(
    download: Download, dump_name: str, published_hashes: list[str], raw_inputs: dict[str, str]
) -> Iterator[bytes]:
    """Yield the dump's text in blocks, and check its hash if it is read to its end.

    The caller may stop at any block, so `raw_inputs` always holds the hash of what has been yielded so far.
    """
    # A part of a dump is hashed unpacked, because how many packed bytes have arrived depends on the network.
    unpacked_hash = hashlib.sha256()
    unpacked_size = 0
    for block in read_blocks(open_zstd(download), download.url):
        unpacked_hash.update(block)
        unpacked_size += len(block)
        raw_inputs.clear()
        raw_inputs[f"{dump_name}, first {unpacked_size} bytes unpacked"] = unpacked_hash.hexdigest()
        yield block

    dump_hash = download.sha256.hexdigest()
    raw_inputs.clear()
    raw_inputs[dump_name] = dump_hash
    if not published_hashes:
        log.warning("sha256sums.txt does not list %s, so the dump was not checked.", download.url)
    elif dump_hash not in published_hashes:
        raise DaydreamError(
            f"{download.url} has the SHA-256 {dump_hash}, not the published {published_hashes[0]}. "
            "It was cut or damaged on the way. Run the same command again."
        )
