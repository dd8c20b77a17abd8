"""Playing the lab's games: at which budgets, with which seeds, and when to stop.

A tier is played at several search budgets, to show whether stronger play changes the result. The budgets are
its *ladder*, and each of them is a *rung*. Games at the lowest budget are numbered from 0, and a job plays a
range of those numbers, together with the games of the higher rungs that go with them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.selfplay import AlphaBetaSelfPlay, EngineSelfPlay
from daydream.balance.shards import BalanceGame, read_shards, tally_results, write_shard
from daydream.game.engine.pool import EnginePool
from daydream.game.engine.uci import Engine, EngineFault
from daydream.game.rules import Backend, Rules
from daydream.results.balance import OpeningBook, PlayerKind
from daydream.results.outcomes import ResultTally, estimate_score_and_draw_rate
from daydream.settings import BUNDLED_ENGINE, BalanceSettings, EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.progress import Progress
from daydream.util.seeds import stream

# After each round of this many games at the lowest budget, the lab checks whether it can stop.
GAMES_PER_ROUND = 50

SelfPlayer = EngineSelfPlay | AlphaBetaSelfPlay


class _ScheduledGame(NamedTuple):
    """A game that is yet to be played."""

    nodes: int  # the search budget for a move
    number: int  # the game's number among those at its budget


def write_balance_shard(
    rules: Rules,
    out: Path,
    games: range,
    settings: BalanceSettings,
    engine: EngineSettings = BUNDLED_ENGINE,
    book: Path | None = None,
    earlier: Sequence[Path] = (),
    run: str = "main",
    threads: int = 1,
) -> None:
    """Play some games with the engine or the alpha-beta player, and write them to the shard `out`.

    `games` holds the numbers of the games at the lowest budget, and `book` is the engine's book.json.
    `run` names the series of games that the shard belongs to: "main" for the tier's own player, and "engine"
    or "alphabeta" for a second player. `earlier` holds the run's shards before this one. Play stops once all
    the run's games reach `settings.precision`, so the shard may be short, or even empty.
    """
    # The run "alphabeta" is only there for other tiers to compare with, and they can do without it.
    if run == "alphabeta" and not rules.backend.is_compiled:
        write_shard(out, [])
        return
    kind = _choose_player_kind(rules, settings.player)
    earlier_games = read_shards(earlier)

    @contextmanager
    def open_player() -> Iterator[SelfPlayer]:
        if kind == "alphabeta":
            yield AlphaBetaSelfPlay(rules, settings)
            return
        # The engine has a special evaluation for plain chess, which `as_variant` turns off. Chess is the
        # baseline of its variants, so it must be played with the same evaluation as they are.
        with Engine(rules.definition, engine, as_variant=True) as running_engine:
            opening_book = OpeningBook.read(book) if book else OpeningBook(shortlists={})
            yield EngineSelfPlay(rules, settings, running_engine, opening_book)

    def play_scheduled(player: SelfPlayer, scheduled: _ScheduledGame) -> BalanceGame:
        return _play_one_game(rules, player, kind, scheduled, settings.seed)

    new_games: list[BalanceGame] = []
    with (
        EnginePool(open_player, threads) as pool,
        Progress(rules.name, len(_schedule(games, settings)), "games") as progress,
    ):
        for start in range(0, len(games), GAMES_PER_ROUND):
            so_far = earlier_games + new_games
            if so_far and is_precise_enough(tally_results(so_far), settings.precision):
                break
            this_round = _schedule(games[start : start + GAMES_PER_ROUND], settings)
            for game in pool.map(play_scheduled, this_round):
                new_games.append(game)
                progress.update()
    write_shard(out, new_games)


def games_by_budget(games: range, settings: BalanceSettings) -> dict[int, range]:
    """Map each budget, lowest first, to the numbers of its games that go with these `games` at the lowest.

    A rung with three times the nodes gets a third of the games. So every rung costs about the same, and the
    rungs keep their proportions wherever play stops. A rung that gets no game is left out.
    """
    numbers_by_budget = {}
    for multiple in (1, *settings.ladder):
        numbers = range(games.start // multiple, games.stop // multiple)
        if numbers:
            numbers_by_budget[settings.nodes * multiple] = numbers
    return numbers_by_budget


def game_stream(rules: Rules, nodes: int, seed: int, number: int) -> Generator:
    """Return one game's random stream.

    Rule sets and budgets get different streams, because comparing them assumes independent games.
    """
    return stream(seed, f"balance {rules.name}", nodes, number)


def is_precise_enough(tally: ResultTally, precision: float | None) -> bool:
    """Tell whether White's score is known to ± `precision`. With no precision to reach, it never is.

    Only the interval's width counts. To stop once the interval clears 50% would find edges in fair games.
    """
    if precision is None:
        return False
    score, _ = estimate_score_and_draw_rate(tally)
    low, high = score.interval
    return high - low <= 2 * precision


def _choose_player_kind(rules: Rules, requested: str) -> PlayerKind:
    """Resolve the setting `balance.player`, and refuse a player that does not know the rules."""
    capable: list[PlayerKind] = []  # in order of preference
    if rules.backend is not Backend.GENERATOR_ONLY:
        capable.append("engine")
    if rules.backend.is_compiled:
        capable.append("alphabeta")
    for kind in capable:
        if requested in ("auto", kind):
            return kind
    raise DaydreamError(
        f'balance.player is "{requested}", which cannot play rule set "{rules.name}". Set it to auto.'
    )


def _schedule(games: range, settings: BalanceSettings) -> list[_ScheduledGame]:
    """List the games of every rung. The slowest come first, so that the threads finish together."""
    schedule = []
    for nodes, numbers in reversed(games_by_budget(games, settings).items()):
        schedule += [_ScheduledGame(nodes, number) for number in numbers]
    return schedule


def _play_one_game(
    rules: Rules, player: SelfPlayer, kind: PlayerKind, scheduled: _ScheduledGame, seed: int
) -> BalanceGame:
    nodes, number = scheduled
    try:
        game = player.play_game(nodes, game_stream(rules, nodes, seed, number))
    except EngineFault:
        # The engine starts again and plays the same game, so a rare crash need not cost the whole shard.
        game = player.play_game(nodes, game_stream(rules, nodes, seed, number))
    return BalanceGame(
        game=number,
        moves=game.moves,
        result=game.outcome.result,
        ending=game.outcome.ending,
        # A uniform pick among n moves has an entropy of log n.
        opening_entropy=float(np.log(game.shortlist_sizes).sum()),
        kind=kind,
        player=player.name,
        nodes=nodes,
        depth=float(np.median(game.depths)) if game.depths else None,
    )
