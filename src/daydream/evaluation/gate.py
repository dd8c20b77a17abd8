"""The gate: a model passes if its harness games meet two thresholds. Wins play no part.

One threshold is for the share of *clean* games, which ended by the rules or at the ply cap and not by a
forfeit or a failure of the engine. The other is for the share of the dreamer's turns whose first attempt was
legal.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from daydream.evaluation.tables import HarnessAttemptRow, HarnessGameRow, read_attempt_rows, read_game_rows
from daydream.results.base import LegalRate
from daydream.results.gate import (
    FORFEIT,
    NON_MOVES,
    UNFINISHED,
    CleanCompletion,
    GameFault,
    Gate,
    GatedLegalRate,
    HarnessRun,
    LegalInBand,
    Recovery,
    told_by,
)
from daydream.results.statistics import PLIES_PER_BAND, rate_with_interval, share_right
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
    attempt_rows = read_attempt_rows(attempts)
    run = HarnessRun.read(harness)
    first_attempts = [row for row in attempt_rows if row["attempt"] == 1]
    reasons = Counter(row["reason"] for row in first_attempts if not row["legal"])
    clean = _clean_completion(game_rows, settings.clean_completion)
    legal = _legal_rate(game_rows, first_attempts)
    meets_thresholds = clean.rate >= settings.clean_completion and legal.rate >= settings.legal_move_rate
    gate = Gate(
        tier=tier,
        passed=meets_thresholds and not run.partial,
        clean_completion=clean,
        legal_move_rate=GatedLegalRate(**legal.to_dict(), required=settings.legal_move_rate),
        by_ply=_by_ply(first_attempts),
        forced_moves=sum(len(game["forced_plies"]) for game in game_rows),
        endings=dict(Counter(game["ending"] for game in game_rows).most_common()),
        faults=[GameFault(game=game["game"], cause=game["fault"]) for game in game_rows if game["fault"]],
        rule_errors={reason: count for reason, count in reasons.most_common() if reason not in NON_MOVES},
        **run.to_dict(),
    )
    if recovery := _recovery(game_rows, attempt_rows, run.protocol.get("feedback")):
        gate = gate.model_copy(update={"recovery": recovery})
    gate = _with_non_moves(gate, game_rows, first_attempts)
    gate.write(out)
    if not gate.passed:
        remove(out.with_name("release"))
    return gate.verdict()


def _clean_completion(games: Sequence[HarnessGameRow], required: float) -> CleanCompletion:
    ended = [game for game in games if game["ending"] != UNFINISHED]
    clean = sum(game["fault"] is None and game["ending"] != FORFEIT for game in ended)
    return CleanCompletion(clean=clean, games=len(ended), rate=clean / max(len(ended), 1), required=required)


def _recovery(
    games: Sequence[HarnessGameRow], attempts: Sequence[HarnessAttemptRow], feedback: str | None
) -> Recovery | None:
    """Count the retries that were legal. A turn that an early stop cut short is left out."""
    cut_short = {(game["game"], len(game["moves"])) for game in games if game["ending"] == UNFINISHED}
    retries = [row for row in attempts if row["attempt"] > 1 and (row["game"], row["ply"]) not in cut_short]
    second = share_right([(row["game"], row["legal"]) for row in retries if row["attempt"] == 2])
    # A turn's attempts are in order, and end with the first legal one.
    last_is_legal = {(row["game"], row["ply"]): row["legal"] for row in retries}
    eventually = share_right([(game, is_legal) for (game, _), is_legal in last_is_legal.items()])
    if not second or not eventually:
        return None
    return Recovery(told=told_by(feedback), second_attempt=second, any_attempt=eventually)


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
