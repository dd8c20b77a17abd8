"""balance.json: from the lab's games to its figures."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from daydream._files import write_json
from daydream._tables import read_rows
from daydream.balance.census import Census, comparable, take_census
from daydream.balance.outcomes import Tally, estimates
from daydream.balance.shards import OPENING_PLIES
from daydream.balance.survey import Survey
from daydream.balance.values import piece_values, settled
from daydream.game.games import DRAW, PLY_CAP
from daydream.game.rules import Rules
from daydream.settings import BalanceSettings

log = logging.getLogger(__name__)
MOST_CAPPED = 0.1
_FOR_WHITE = {"1-0": 1, DRAW: 0, "0-1": -1}
Row = dict[str, Any]


def write_balance(
    tier: str, rules: Rules, baseline: Rules | None, shards: Sequence[Path], out: Path,
    settings: BalanceSettings,
) -> None:  # fmt: skip
    """A shard is called RUN-START-STOP. RUN is "main-low", or else "main-high", "engine-low" and so on."""
    if baseline and not comparable(rules, baseline):
        baseline = None
    runs = {
        name: summarise(rules, baseline, [row for path in paths for row in read_rows(path)])
        for name, paths in groupby(shards, lambda path: path.stem.rsplit("-", 2)[0])
    }
    main, engine = (
        runs[f"{table}-low"] | {"higher_budget": runs.get(f"{table}-high")} if f"{table}-low" in runs else {}
        for table in ("main", "engine")
    )
    asymmetries = Survey(rules).asymmetries()
    about = {
        "tier": tier,
        "rules": rules.name,
        "baseline": settings.baseline,
        "arbiter": rules.served_by,
        "asymmetries": asymmetries,
        "protocol": settings.model_dump(include={"opening_margin", "max_plies", "seed"}),
    }
    write_json(out, about | main | {"engine": engine or None})
    log.info(_verdict(tier, main))
    for asymmetry in asymmetries:
        log.warning("%s: %s See `daydream rules %s`.", tier, asymmetry, rules.name)
    if (share := max(run["capped"] / run["distinct_games"] for run in runs.values())) >= MOST_CAPPED:
        log.warning(
            "%s: %.0f%% of a run's games were stopped at ply %d, and the results leave them out. "
            "Raise balance.max_plies.",
            tier, 100 * share, settings.max_plies,
        )  # fmt: skip


def summarise(rules: Rules, baseline: Rules | None, played: Sequence[Row]) -> dict[str, Any]:
    """The figures for one player at one budget. A game that was played twice counts once."""
    games = list({tuple(row["moves"]): row for row in played}.values())
    census = list(take_census(rules, baseline or rules, [row["moves"] for row in games]))
    results, lengths = Counter(row["result"] for row in games), [len(row["moves"]) for row in games]
    tally, plies = Tally(*(results[result] for result in _FOR_WHITE)), max(sum(lengths), 1)
    score, draw_rate = estimates(tally)
    first, depths = played[0], [row["depth"] for row in games if row["depth"] is not None]
    special = {
        "share_of_games": sum(game.special > 0 for game in census) / len(games),
        "share_of_moves": sum(game.special for game in census) / plies,
    }
    return {
        "player": {
            "kind": first["kind"],
            "name": first["player"],
            "nodes": first["nodes"],
            "median_depth": float(np.median(depths)) if depths else None,
        },
        "games": len(played),
        "distinct_games": len(games),
        "white_wins": tally.wins,
        "draws": tally.draws,
        "black_wins": tally.losses,
        "capped": results[PLY_CAP.result],
        "white_score": score,
        "draw_rate": draw_rate,
        "plies": {"mean": float(np.mean(lengths)), "median": float(np.median(lengths)), "most": max(lengths)},
        "branching_factor": sum(game.choices for game in census) / plies,
        "endings": dict(Counter(row["ending"] for row in games).most_common()),
        "special_move": special if baseline else None,
        "opening_diversity": {
            "measure": "prior_entropy" if first["kind"] == "alphazero" else "shortlist_entropy",
            "plies": OPENING_PLIES,
            # Over every game: a line that comes up often is what low entropy means.
            "nats": float(np.mean([row["opening_entropy"] for row in played])),
        },
        "piece_values": _values(rules, games, census),
    }


def _values(rules: Rules, games: Sequence[Row], census: Sequence[Census]) -> dict[str, Any] | None:
    letters, pawn, king = list(rules.pieces), rules.letter("pawn") or "p", rules.letter("king") or "k"
    finished = [index for index, row in enumerate(games) if row["result"] in _FOR_WHITE]
    if pawn not in letters:
        return None
    values = piece_values(
        [settled(census[index].differences) for index in finished],
        [_FOR_WHITE[games[index]["result"]] for index in finished],
        letters.index(pawn),
    )
    if values is None:
        return None
    return {
        rules.pieces[letter].name: value
        for letter, value in zip(letters, values, strict=True)
        if letter not in (pawn, king)
    }


def _verdict(tier: str, run: dict[str, Any]) -> str:
    low, high = run["white_score"]["interval"]
    return (
        f"{tier}: White won {run['white_wins']}, drew {run['draws']} and lost {run['black_wins']}, "
        f"for a score of {run['white_score']['mean']:.1%} (95% interval {low:.1%}–{high:.1%}). "
        f"{run['player']['name']} played, at {run['player']['nodes']} nodes a move."
    )
