"""The gate: clean games and the first-try legal rate, against thresholds. Wins play no part."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daydream.results.base import LegalRate
from daydream.results.gate import (
    NON_MOVES,
    CleanCompletion,
    GameFault,
    Gate,
    GatedLegalRate,
    HarnessRun,
    LegalInBand,
)
from daydream.results.statistics import PLIES_PER_BAND, rate_with_interval
from daydream.settings import GateSettings
from daydream.util.files import remove
from daydream.util.parquet import read_rows


def judge(tier: str, games: Path, attempts: Path, harness: Path, out: Path, settings: GateSettings) -> str:
    """Write gate.json, whether it passes or not, and return the verdict. A failure takes the release away."""
    played = read_rows(games)
    firsts = [row for row in read_rows(attempts) if row["attempt"] == 1]
    rate = _legal_rate(played, firsts)
    clean = sum(game["fault"] is None for game in played)
    optional: dict[str, Any] = {}
    if non_moves := Counter(row["reason"] for row in firsts if row["reason"] in NON_MOVES):
        moves = [row for row in firsts if row["reason"] not in NON_MOVES]
        optional = {
            "non_moves": dict(non_moves.most_common()),
            "legal_among_moves": _legal_rate(played, moves),
        }
    gate = Gate(
        tier=tier,
        passed=clean / len(played) >= settings.clean_completion and rate.rate >= settings.legal_move_rate,
        clean_completion=CleanCompletion(
            clean=clean, games=len(played), rate=clean / len(played), required=settings.clean_completion
        ),
        legal_move_rate=GatedLegalRate(**rate.to_dict(), required=settings.legal_move_rate),
        by_ply=_by_ply(firsts),
        forced_moves=sum(len(game["forced_plies"]) for game in played),
        endings=dict(Counter(game["ending"] for game in played).most_common()),
        faults=[GameFault(game=game["game"], cause=game["fault"]) for game in played if game["fault"]],
        **HarnessRun.read(harness).to_dict(),
        **optional,
    )
    gate.write(out)
    if not gate.passed:
        remove(out.with_name("release"))
    return gate.verdict()


def _legal_rate(played: Sequence[dict[str, Any]], firsts: Sequence[dict[str, Any]]) -> LegalRate:
    legal = Counter(row["game"] for row in firsts if row["legal"])
    moves = Counter(row["game"] for row in firsts)
    return rate_with_interval(
        [legal[game["game"]] for game in played], [moves[game["game"]] for game in played]
    )


def _by_ply(firsts: Sequence[dict[str, Any]]) -> list[LegalInBand]:
    moves = Counter(row["ply"] // PLIES_PER_BAND for row in firsts)
    legal = Counter(row["ply"] // PLIES_PER_BAND for row in firsts if row["legal"])
    return [
        LegalInBand(
            first_ply=band * PLIES_PER_BAND,
            last_ply=(band + 1) * PLIES_PER_BAND - 1,
            legal=legal[band],
            moves=moves[band],
        )
        for band in sorted(moves)
    ]
