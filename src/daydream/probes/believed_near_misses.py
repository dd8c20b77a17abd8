"""Counting the near-misses that are legal on the board that the dreamer believed in.

Such a near-miss is a fault of the dreamer's memory, and not of its knowledge of the rules.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from daydream.game.games import new_game
from daydream.near_misses.false_memories import legal_as_believed
from daydream.probes.belief import Probe, read_beliefs
from daydream.probes.subjects import ProbedDreamer
from daydream.results.probes import BelievedNearMisses, NearMissTally
from daydream.util.parquet import read_rows


class IllegalAttempt(NamedTuple):
    """A near-miss, as the harness recorded it in attempts.parquet."""

    move: str
    reason: str
    # The harness judged the move on the belief that it was made on, which under forgetting is its own. This
    # is the verdict, or None for an attempt without a recorded belief.
    is_legal_on_own_belief: bool | None


class GameWithNearMisses(NamedTuple):
    """A harness game in which the dreamer made at least one near-miss."""

    moves: list[str]
    near_misses_by_ply: dict[int, list[IllegalAttempt]]


def read_games_with_near_misses(games: Path, attempts: Path) -> list[GameWithNearMisses]:
    """Read the harness's games.parquet and attempts.parquet."""
    near_misses_by_game: dict[int, dict[int, list[IllegalAttempt]]] = defaultdict(lambda: defaultdict(list))
    for row in read_rows(attempts):
        if not row["legal"]:
            verdict = bool(row["legal_as_believed"]) if row.get("belief") else None
            near_miss = IllegalAttempt(row["move"], row["reason"], verdict)
            near_misses_by_game[row["game"]][row["ply"]].append(near_miss)
    return [
        GameWithNearMisses(row["moves"], near_misses_by_game[row["game"]])
        for row in read_rows(games)
        if row["game"] in near_misses_by_game
    ]


def count_believed_near_misses(
    dreamer: ProbedDreamer, probe: Probe, games: list[GameWithNearMisses]
) -> BelievedNearMisses:
    """Count the near-misses that are legal on the dreamer's belief, in all and by reason.

    The belief is read from the dreamer's own memory if that is possible, and otherwise through the probe.
    """
    judged = Counter[str]()
    legal = Counter[str]()
    for moves, near_misses_by_ply in games:
        beliefs = read_beliefs(dreamer, probe, moves[: max(near_misses_by_ply)])
        game = new_game(dreamer.rules)
        for ply in sorted(near_misses_by_ply):
            game.extend(moves[len(game.moves) : ply])
            believed_legal_moves = legal_as_believed(game, beliefs[ply].board)
            if believed_legal_moves is None:  # The engine cannot judge a believed board.
                continue
            for near_miss in near_misses_by_ply[ply]:
                judged[near_miss.reason] += 1
                if dreamer.has_beliefs and near_miss.is_legal_on_own_belief is not None:
                    legal[near_miss.reason] += near_miss.is_legal_on_own_belief
                else:
                    legal[near_miss.reason] += near_miss.move in believed_legal_moves
    by_reason = {reason: _tally(legal[reason], count) for reason, count in judged.most_common()}
    return BelievedNearMisses(**_tally(legal.total(), judged.total()).to_dict(), by_reason=by_reason)


def _tally(legal: int, judged: int) -> NearMissTally:
    return NearMissTally(legal_as_believed=legal, judged=judged, share=legal / judged if judged else None)
