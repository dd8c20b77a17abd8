"""The gate: a model passes if its harness games meet two thresholds. Wins play no part.

One threshold is for the share of *clean* games, which ended by the rules or at the ply cap and not by a
failure of the engine. The other is for the share of the dreamer's turns whose first attempt was legal.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from daydream.evaluation.tables import HarnessAttemptRow, HarnessGameRow, read_attempt_rows, read_game_rows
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


def write_gate(
    tier: str, games: Path, attempts: Path, harness: Path, out: Path, settings: GateSettings
) -> str:
    """Write gate.json, whether the model passes or not, and return the verdict in words.

    `games`, `attempts` and `harness` are the paths of games.parquet, attempts.parquet and harness.json. If
    the model fails, any release beside `out` is deleted.
    """
    game_rows = read_game_rows(games)
    first_attempts = [row for row in read_attempt_rows(attempts) if row["attempt"] == 1]
    clean = _clean_completion(game_rows, settings.clean_completion)
    legal = _legal_rate(game_rows, first_attempts)
    gate = Gate(
        tier=tier,
        passed=clean.rate >= settings.clean_completion and legal.rate >= settings.legal_move_rate,
        clean_completion=clean,
        legal_move_rate=GatedLegalRate(**legal.to_dict(), required=settings.legal_move_rate),
        by_ply=_by_ply(first_attempts),
        forced_moves=sum(len(game["forced_plies"]) for game in game_rows),
        endings=dict(Counter(game["ending"] for game in game_rows).most_common()),
        faults=[GameFault(game=game["game"], cause=game["fault"]) for game in game_rows if game["fault"]],
        **HarnessRun.read(harness).to_dict(),
    )
    gate = _with_non_moves(gate, game_rows, first_attempts)
    gate.write(out)
    if not gate.passed:
        remove(out.with_name("release"))
    return gate.verdict()


def _clean_completion(games: Sequence[HarnessGameRow], required: float) -> CleanCompletion:
    clean = sum(game["fault"] is None for game in games)
    return CleanCompletion(clean=clean, games=len(games), rate=clean / len(games), required=required)


def _legal_rate(games: Sequence[HarnessGameRow], first_attempts: Sequence[HarnessAttemptRow]) -> LegalRate:
    legal_by_game = Counter(row["game"] for row in first_attempts if row["legal"])
    turns_by_game = Counter(row["game"] for row in first_attempts)
    numbers = [game["game"] for game in games]
    return rate_with_interval(
        [legal_by_game[number] for number in numbers], [turns_by_game[number] for number in numbers]
    )


def _by_ply(first_attempts: Sequence[HarnessAttemptRow]) -> list[LegalInBand]:
    """Count the turns, and the legal first attempts, in each band of plies."""
    turns = Counter(row["ply"] // PLIES_PER_BAND for row in first_attempts)
    legal = Counter(row["ply"] // PLIES_PER_BAND for row in first_attempts if row["legal"])
    return [
        LegalInBand(
            first_ply=band * PLIES_PER_BAND,
            last_ply=(band + 1) * PLIES_PER_BAND - 1,
            legal=legal[band],
            moves=turns[band],
        )
        for band in sorted(turns)
    ]


def _with_non_moves(
    gate: Gate, games: Sequence[HarnessGameRow], first_attempts: Sequence[HarnessAttemptRow]
) -> Gate:
    """If any first answers held no move or several, add their counts and the legal rate without them."""
    non_moves = Counter(row["reason"] for row in first_attempts if row["reason"] in NON_MOVES)
    if not non_moves:
        return gate
    moves = [row for row in first_attempts if row["reason"] not in NON_MOVES]
    return gate.model_copy(
        update={"non_moves": dict(non_moves.most_common()), "legal_among_moves": _legal_rate(games, moves)}
    )
