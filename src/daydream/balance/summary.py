"""balance.json: from the lab's games to its figures."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from daydream.balance.game_stats import Census, comparable, take_census
from daydream.balance.outcomes import FOR_WHITE, estimates, tally_of
from daydream.balance.piece_moves import Survey
from daydream.balance.piece_values import piece_values, settled
from daydream.balance.review import review_start
from daydream.balance.shards import OPENING_PLIES, Row, distinct, read_games
from daydream.balance.start_checks import Win
from daydream.balance.verdict import MOST_CAPPED, Figures, verdict
from daydream.game.engine.uci import Engine
from daydream.game.games import PLY_CAP
from daydream.game.rules import Rules
from daydream.settings import BUNDLED_ENGINE, BalanceSettings, EngineSettings
from daydream.util.files import write_json

log = logging.getLogger(__name__)
SAMPLE_GAMES = 6
_PROTOCOL = {"opening_margin", "book_positions", "book_nodes", "precision", "max_plies", "seed"}


def write_balance(
    tier: str,
    rules: Rules,
    baseline: Rules | None,
    shards: Sequence[Path],
    out: Path,
    settings: BalanceSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """A shard is called RUN-START-STOP. RUN is "main", or else "engine" or "alphabeta"."""
    if baseline and not comparable(rules, baseline):
        baseline = None
    with Engine(rules.definition, engine) as started:
        asymmetries = Survey(rules, started).asymmetries()
        review = review_start(rules, started)
    runs = {name: read_games(paths) for name, paths in groupby(shards, lambda path: path.stem.split("-")[0])}
    tables = {
        name: _table(rules, baseline, games, settings.precision if name == "main" else None, review.forced)
        for name, games in runs.items()
        if games
    }
    main = tables["main"]
    by_player = {table["player"]["kind"]: table for table in tables.values()}
    about = {
        "tier": tier,
        "rules": rules.name,
        "baseline": settings.baseline,
        "arbiter": rules.backend.move_source,
        "asymmetries": asymmetries,
        "warnings": review.warnings,
        "protocol": settings.model_dump(include=_PROTOCOL),
    }
    others = {kind: by_player.get(kind) for kind in ("engine", "alphabeta")}
    samples = {"rules": rules.to_stored(), "games": _samples(runs["main"])}
    write_json(out, about | main | others | {"samples": samples})
    log.info(_announcement(tier, main))
    for warning in (*asymmetries, *review.warnings):
        log.warning("%s: %s See `daydream rules %s`.", tier, warning, rules.name)
    played = [rung for table in tables.values() for rung in table["ladder"]]
    if (share := max(rung["capped"] / rung["distinct_games"] for rung in played)) >= MOST_CAPPED:
        log.warning(
            "%s: %.0f%% of a run's games were stopped at ply %d, and the results leave them out. "
            "Raise balance.max_plies.",
            tier, 100 * share, settings.max_plies,
        )  # fmt: skip


def _table(
    rules: Rules, baseline: Rules | None, games: Sequence[Row], precision: float | None, forced: Win | None
) -> Figures:
    """All that one player's games say. The top level describes those at the lowest budget."""
    budgets = sorted({row["nodes"] for row in games})
    rungs = [[row for row in games if row["nodes"] == nodes] for nodes in budgets]
    ladder = [{"nodes": rung[0]["nodes"], "median_depth": _depth(rung), **_results(rung)} for rung in rungs]
    overall = _results(games)
    return {
        "verdict": verdict(overall, ladder, precision, forced),
        "overall": overall,
        "ladder": ladder,
        **summarise(rules, baseline, rungs[0]),
        "higher_budget": summarise(rules, baseline, rungs[-1]) if len(rungs) > 1 else None,
    }


def _results(played: Sequence[Row]) -> Figures:
    games = distinct(played)
    tally = tally_of(games)
    score, draw_rate = estimates(tally)
    return {
        "games": len(played),
        "distinct_games": len(games),
        "white_wins": tally.wins,
        "draws": tally.draws,
        "black_wins": tally.losses,
        "capped": sum(row["result"] == PLY_CAP.result for row in games),
        "white_score": score,
        "draw_rate": draw_rate,
    }


def _depth(played: Sequence[Row]) -> float | None:
    depths = [row["depth"] for row in distinct(played) if row["depth"] is not None]
    return float(np.median(depths)) if depths else None


def summarise(rules: Rules, baseline: Rules | None, played: Sequence[Row]) -> Figures:
    """The figures for one player at one budget. A game that was played twice counts once."""
    games = distinct(played)
    census = list(take_census(rules, baseline or rules, [row["moves"] for row in games]))
    lengths = [len(row["moves"]) for row in games]
    plies = max(sum(lengths), 1)
    first = played[0]
    special = {
        "share_of_games": sum(game.special > 0 for game in census) / len(games),
        "share_of_moves": sum(game.special for game in census) / plies,
    }
    return {
        "player": {
            "kind": first["kind"],
            "name": first["player"],
            "nodes": first["nodes"],
            "median_depth": _depth(games),
        },
        **_results(played),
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
    finished = [index for index, row in enumerate(games) if row["result"] in FOR_WHITE]
    if pawn not in letters:
        return None
    values = piece_values(
        [settled(census[index].differences) for index in finished],
        [FOR_WHITE[games[index]["result"]] for index in finished],
        letters.index(pawn),
    )
    if values is None:
        return None
    return {
        rules.pieces[letter].name: value
        for letter, value in zip(letters, values, strict=True)
        if letter not in (pawn, king)
    }


def _samples(played: Sequence[Row]) -> list[Row]:
    """Games of each result in turn, from the highest budget that has any."""
    games = sorted(distinct(played), key=lambda row: (-row["nodes"], row["game"]))
    by_result = [[row for row in games if row["result"] == result] for result in (*FOR_WHITE, PLY_CAP.result)]
    chosen = [row for turn in zip_longest(*by_result) for row in turn if row][:SAMPLE_GAMES]
    return [
        {key: row[key] for key in ("game", "nodes", "result", "ending")} | {"moves": " ".join(row["moves"])}
        for row in chosen
    ]


def _announcement(tier: str, table: Figures) -> str:
    budgets = ", ".join(str(rung["nodes"]) for rung in table["ladder"])
    return (
        f"{tier}: {table['verdict']['headline']}. {table['verdict']['text']} "
        f"{table['player']['name']} played, at {budgets} nodes a move."
    )
