"""The lab's last stage, which turns the games of a tier into the figures of its balance.json."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from daydream.balance.game_stats import ReplayStats, can_compare, replay_games
from daydream.balance.piece_moves import MoveSurvey, find_asymmetries
from daydream.balance.piece_values import drop_mid_exchange, fit_piece_values
from daydream.balance.review import review_start
from daydream.balance.shards import (
    OPENING_PLIES,
    VALUE_FOR_WHITE,
    BalanceGame,
    distinct_games,
    read_shards,
    tally_results,
)
from daydream.game.engine.uci import Engine
from daydream.game.games import DRAW, PLY_CAP
from daydream.game.rules import Rules
from daydream.results.balance import (
    Balance,
    BalancePlayer,
    BalanceProtocol,
    BalanceSampleGame,
    BalanceSamples,
    BudgetFigures,
    GameLengths,
    OpeningDiversity,
    PieceValue,
    PlayerFigures,
    SpecialMoveUse,
)
from daydream.results.outcomes import (
    MAX_CAPPED_SHARE,
    ForcedWin,
    GameResults,
    LadderRung,
    estimate_results,
    judge_balance,
)
from daydream.settings import BUNDLED_ENGINE, BalanceSettings, EngineSettings

log = logging.getLogger(__name__)

MAX_SAMPLE_GAMES = 6


def write_balance(
    tier: str,
    rules: Rules,
    baseline: Rules | None,
    shards: Sequence[Path],
    out: Path,
    settings: BalanceSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Count the games in `shards`, check the rule set for flaws, and write balance.json to `out`.

    A shard is named RUN-START-STOP.parquet. RUN is "main" for the tier's own player, and "engine" or
    "alphabeta" for a second player. `baseline` is the rule set against which special moves are counted.
    """
    if baseline and not can_compare(rules, baseline):
        baseline = None
    with Engine(rules.definition, engine) as running_engine:
        asymmetries = find_asymmetries(MoveSurvey(rules, running_engine))
        review = review_start(rules, running_engine)
    forced_win = None
    if review.forced_win:
        forced_win = ForcedWin(review.forced_win.winner, review.forced_win.describe_as_forced())

    games_by_run = _read_runs(shards)
    figures_by_run = {}
    for run, games in games_by_run.items():
        precision = settings.precision if run == "main" else None
        figures_by_run[run] = _summarise_player(rules, baseline, games, precision, forced_win)
    figures_by_kind = {figures.player.kind: figures for figures in figures_by_run.values()}

    balance = Balance(
        tier=tier,
        rules=rules.name,
        baseline=settings.baseline,
        arbiter=rules.backend.move_source,
        asymmetries=asymmetries,
        warnings=review.warnings,
        protocol=BalanceProtocol.model_validate(settings, from_attributes=True),
        **dict(figures_by_run["main"]),
        engine=figures_by_kind.get("engine"),
        alphabeta=figures_by_kind.get("alphabeta"),
        samples=BalanceSamples(rules=rules.to_stored(), games=_choose_sample_games(games_by_run["main"])),
    )
    balance.write(out)
    _log_findings(balance)
    _warn_of_capped_games(tier, figures_by_run.values(), settings.max_plies)


def _read_runs(shards: Sequence[Path]) -> dict[str, list[BalanceGame]]:
    """Read the games of each run. A run whose shards are all empty is left out."""
    games_by_run: dict[str, list[BalanceGame]] = defaultdict(list)
    for shard in shards:
        run, _, _ = shard.stem.partition("-")
        games_by_run[run] += read_shards([shard])
    return {run: games for run, games in games_by_run.items() if games}


def _summarise_player(
    rules: Rules,
    baseline: Rules | None,
    games: Sequence[BalanceGame],
    precision: float | None,
    forced_win: ForcedWin | None,
) -> PlayerFigures:
    """Work out the figures of one player's games, at all of its budgets."""
    budgets = sorted({game.nodes for game in games})
    games_at = defaultdict(list)
    for game in games:
        games_at[game.nodes].append(game)
    ladder = [_summarise_rung(games_at[nodes]) for nodes in budgets]
    overall = _count_results(games)
    lowest_budget = summarise_budget(rules, baseline, games_at[budgets[0]])
    highest_budget = summarise_budget(rules, baseline, games_at[budgets[-1]]) if len(budgets) > 1 else None
    return PlayerFigures(
        verdict=judge_balance(overall, ladder, precision, forced_win),
        overall=overall,
        ladder=ladder,
        **dict(lowest_budget),
        higher_budget=highest_budget,
    )


def _summarise_rung(games: Sequence[BalanceGame]) -> LadderRung:
    return LadderRung(nodes=games[0].nodes, median_depth=_median_depth(games), **dict(_count_results(games)))


def summarise_budget(rules: Rules, baseline: Rules | None, games: Sequence[BalanceGame]) -> BudgetFigures:
    """Work out the figures of one player's games at one budget. A game that was played twice counts once."""
    distinct = distinct_games(games)
    stats = replay_games(rules, baseline or rules, [game.moves for game in distinct])
    lengths = [len(game.moves) for game in distinct]
    total_plies = max(sum(lengths), 1)
    first_game = games[0]

    player = BalancePlayer(
        kind=first_game.kind,
        name=first_game.player,
        nodes=first_game.nodes,
        median_depth=_median_depth(games),
    )
    special_move_use = SpecialMoveUse(
        share_of_games=sum(game.special_moves > 0 for game in stats) / len(distinct),
        share_of_moves=sum(game.special_moves for game in stats) / total_plies,
    )
    opening_diversity = OpeningDiversity(
        measure="prior_entropy" if first_game.kind == "alphazero" else "shortlist_entropy",
        plies=OPENING_PLIES,
        # Repeated games count here, because a line that comes up often is just what low entropy means.
        nats=float(np.mean([game.opening_entropy for game in games])),
    )
    return BudgetFigures(
        player=player,
        **dict(_count_results(games)),
        plies=GameLengths(mean=float(np.mean(lengths)), median=float(np.median(lengths)), most=max(lengths)),
        branching_factor=sum(game.legal_moves for game in stats) / total_plies,
        endings=dict(Counter(game.ending for game in distinct).most_common()),
        special_move=special_move_use if baseline else None,
        opening_diversity=opening_diversity,
        piece_values=_piece_values_by_name(rules, distinct, stats),
    )


def _count_results(games: Sequence[BalanceGame]) -> GameResults:
    capped = sum(game.result == PLY_CAP.result for game in distinct_games(games))
    return estimate_results(tally_results(games), capped, len(games))


def _median_depth(games: Sequence[BalanceGame]) -> float | None:
    depths = [game.depth for game in distinct_games(games) if game.depth is not None]
    return float(np.median(depths)) if depths else None


def _piece_values_by_name(
    rules: Rules, games: Sequence[BalanceGame], stats: Sequence[ReplayStats]
) -> dict[str, PieceValue | None] | None:
    """Fit the values of all pieces but the pawn and the king, from the games that ended by the rules."""
    letters = list(rules.pieces)
    pawn = rules.letter("pawn") or "p"
    king = rules.letter("king") or "k"
    if pawn not in letters:
        return None
    leads_by_game = []
    results = []
    for game, game_stats in zip(games, stats, strict=True):
        if game.result in VALUE_FOR_WHITE:
            leads_by_game.append(drop_mid_exchange(game_stats.material_leads))
            results.append(VALUE_FOR_WHITE[game.result])
    values = fit_piece_values(leads_by_game, results, pawn_column=letters.index(pawn))
    if values is None:
        return None
    return {
        rules.pieces[letter].name: value
        for letter, value in zip(letters, values, strict=True)
        if letter not in (pawn, king)
    }


def _choose_sample_games(games: Sequence[BalanceGame]) -> list[BalanceSampleGame]:
    """Take a game of each result in turn, and prefer the games at higher budgets."""
    games_by_result: dict[str, list[BalanceGame]] = {"1-0": [], DRAW: [], "0-1": [], PLY_CAP.result: []}
    for game in sorted(distinct_games(games), key=lambda game: (-game.nodes, game.game)):
        games_by_result[game.result].append(game)
    # `zip_longest` gives None for a result that has run out of games.
    in_turn = chain.from_iterable(zip_longest(*games_by_result.values()))
    chosen = [game for game in in_turn if game is not None][:MAX_SAMPLE_GAMES]
    return [
        BalanceSampleGame(
            game=game.game,
            nodes=game.nodes,
            result=game.result,
            ending=game.ending,
            moves=" ".join(game.moves),
        )
        for game in chosen
    ]


def _log_findings(balance: Balance) -> None:
    verdict = balance.verdict
    budgets = ", ".join(str(rung.nodes) for rung in balance.ladder)
    log.info(
        f"{balance.tier}: {verdict.headline}. {verdict.text} "
        f"{balance.player.name} played, at {budgets} nodes a move."
    )
    for warning in balance.asymmetries + balance.warnings:
        log.warning("%s: %s See `daydream rules %s`.", balance.tier, warning, balance.rules)


def _warn_of_capped_games(tier: str, runs: Iterable[PlayerFigures], max_plies: int) -> None:
    worst_share = max(rung.capped_share for run in runs for rung in run.ladder)
    if worst_share >= MAX_CAPPED_SHARE:
        log.warning(
            "%s: %.0f%% of a run's games were stopped at ply %d, and the results leave them out. "
            "Raise balance.max_plies.",
            tier,
            100 * worst_share,
            max_plies,
        )
