"""The dreamer against the engine, many games at once, with the engine as arbiter.

For rules that the engine lacks, the alpha-beta player is the opponent and the move generator the arbiter.
"""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import torch

from daydream.evaluation.turns import Turn, take_turns
from daydream.game.engine.pool import EnginePool
from daydream.game.engine.uci import EngineFault
from daydream.game.games import EngineGame, Game, GeneratorGame, Outcome
from daydream.game.opponents import Opponent, open_opponent
from daydream.game.players import EnginePlayer, stopped
from daydream.model.protocol import AnyDreamer
from daydream.model.sampling import Sampling
from daydream.model.stepping import step_together
from daydream.results.base import LegalRate
from daydream.results.statistics import rate_with_interval
from daydream.settings import EngineSettings, HarnessSettings
from daydream.util.progress import Progress
from daydream.util.seeds import stream

log = logging.getLogger(__name__)
AT_ONCE = 256
FAULT = Outcome("engine_fault", "*")


class Played(NamedTuple):
    game: int
    moves: list[str]
    dreamer_white: bool
    ending: str
    result: str
    fault: str | None  # why the game is not clean
    turns: list[Turn]


class _Match:
    """One game, with its own random streams."""

    def __init__(
        self, number: int, opponent: Opponent, dreamer: AnyDreamer, settings: HarnessSettings, purpose: str
    ) -> None:
        self.number, self.dreamer_white, self.max_plies = number, number % 2 == 0, settings.max_plies
        self.dreamer_random = stream(settings.seed, f"{purpose} dreamer", number)
        self.opponent_random = stream(settings.seed, f"{purpose} opponent", number)
        self.opponent = opponent
        self.turns: list[Turn] = []
        self.moves: list[str] = []
        self.outcome: Outcome | None = None
        self.fault: str | None = None
        try:
            self.game: Game = (
                EngineGame(dreamer.rules, opponent.engine)
                if isinstance(opponent, EnginePlayer)
                else GeneratorGame(dreamer.rules)
            )
            self.moves, self.outcome = self.game.moves, self.game.outcome()
        except EngineFault as fault:
            self.outcome, self.fault = FAULT, str(fault)

    @property
    def dreamers_turn(self) -> bool:
        return self.dreamer_white == (len(self.moves) % 2 == 0)

    def play_ply(self) -> None:
        try:
            if self.dreamers_turn:
                self.game.push(self.turns[-1].move)
            else:
                # Games share opponents, so each search starts from a clean slate.
                self.opponent.new_game()
                self.game.push(self.opponent.choose(self.game, self.opponent_random))
            self.outcome = stopped(self.game, self.max_plies)
        except EngineFault as fault:
            self.outcome, self.fault = FAULT, str(fault)

    def record(self) -> Played:
        assert self.outcome
        return Played(self.number, self.moves, self.dreamer_white, *self.outcome, self.fault, self.turns)


def sampling_of(dreamer: AnyDreamer, settings: HarnessSettings) -> Sampling:
    return dreamer.sampling(settings.temperature, settings.soft_cap, settings.dreaminess, settings.forgetting)


def play_games(
    dreamer: AnyDreamer,
    settings: HarnessSettings,
    engine: EngineSettings,
    threads: int,
    purpose: str = "gate",
) -> list[Played]:
    """A game whose engine fails is replayed once from its seed. Each `purpose` has its own seeds."""
    with ExitStack() as stack:
        # The network's share is small, and one thread keeps its sums the same on every machine size.
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        start = partial(
            open_opponent, dreamer.rules, engine, settings.opponent_depth, settings.opponent_skill
        )
        pool = stack.enter_context(EnginePool(start, min(threads, settings.games)))
        opponents = pool.workers
        bar = stack.enter_context(Progress(f"Playing ({purpose})", settings.games, "games"))

        def play(numbers: Sequence[int]) -> dict[int, Played]:
            played: dict[int, Played] = {}
            for at in range(0, len(numbers), AT_ONCE):
                # Pairs of games share an opponent, so that each has as many searches at every ply.
                matches = [
                    _Match(number, opponents[number // 2 % len(opponents)], dreamer, settings, purpose)
                    for number in numbers[at : at + AT_ONCE]
                ]
                _play_together(matches, dreamer, settings, pool, bar)
                played |= {match.number: match.record() for match in matches}
            return played

        played = play(range(settings.games))
        failed = [game for game in played.values() if game.fault]
        for game in failed:
            log.warning("Replaying game %d. %s", game.game, game.fault)
        return list((played | play([game.game for game in failed])).values())


def _play_together(
    matches: list[_Match],
    dreamer: AnyDreamer,
    settings: HarnessSettings,
    pool: EnginePool[Opponent],
    bar: Progress,
) -> None:
    """Ply by ply: the network takes all its turns in one batch, then each opponent serves its own games."""
    sampling = sampling_of(dreamer, settings)
    started = [match for match in matches if not match.outcome]
    cursor = dreamer.decode_state(games=len(started), sampling=sampling)

    def serve(opponent: Opponent) -> None:
        for match in started:
            if match.opponent is opponent and not match.outcome:
                match.play_ply()

    def move_played(match: _Match, ply: int) -> str | None:
        return None if match.outcome else match.moves[ply]

    for _, going in step_together(cursor, started, move_played):
        if rows := [row for row, match in enumerate(going) if match.dreamers_turn]:
            games = [going[row].game for row in rows]
            randoms = [going[row].dreamer_random for row in rows]
            turns = take_turns(cursor, rows, games, randoms, sampling, settings.resample_cap)
            for row, turn in zip(rows, turns, strict=True):
                going[row].turns.append(turn)
        pool.on_each(serve)
        bar.update(sum(1 for match in going if match.outcome and not match.fault))


def legal_move_rate(played: Sequence[Played]) -> LegalRate:
    legal = [sum(turn.attempts[0].legal for turn in game.turns) for game in played]
    return rate_with_interval(legal, [len(game.turns) for game in played])
