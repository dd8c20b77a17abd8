"""The harness: it plays a dreamer against the engine, many games at once, and keeps every attempt.

The engine is also the arbiter, which says what is legal and when a game is over. For rules that the engine
lacks, the opponent is the alpha-beta player and the arbiter is the move generator.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import torch

from daydream.evaluation.turns import Turn, take_turns
from daydream.game.engine.pool import EnginePool
from daydream.game.engine.uci import EngineFault
from daydream.game.games import EngineGame, Game, GameOutcome, GeneratorGame
from daydream.game.opponents import Opponent, open_opponent
from daydream.game.players import EnginePlayer, outcome_or_ply_cap
from daydream.model.protocol import AnyDreamer
from daydream.model.sampling import Sampling
from daydream.model.stepping import step_together
from daydream.results.base import LegalRate
from daydream.results.gate import FORFEIT, UNFINISHED
from daydream.results.statistics import rate_with_interval
from daydream.settings import EngineSettings, HarnessSettings
from daydream.util.progress import Progress
from daydream.util.seeds import stream

log = logging.getLogger(__name__)

GAMES_PER_BATCH = 256
ENGINE_FAULT = GameOutcome("engine_fault", "*")


class HarnessGame(NamedTuple):
    """A finished game of the harness."""

    number: int
    moves: list[str]
    dreamer_white: bool
    ending: str
    result: str
    fault: str | None  # How the engine failed, or None for a clean game.
    turns: list[Turn]  # The dreamer's turns, with their attempts.


def play_games(
    dreamer: AnyDreamer,
    settings: HarnessSettings,
    engine: EngineSettings,
    threads: int,
    purpose: str = "gate",
) -> list[HarnessGame]:
    """Play `settings.games` games, against up to `threads` opponents that search in parallel.

    The games depend on the seed and on `purpose`, such as "gate" or "sweep", but not on `threads`. A game
    whose engine fails is replayed once from the start, with the same random numbers.
    """
    start_opponent = partial(
        open_opponent, dreamer.rules, engine, settings.opponent_depth, settings.opponent_skill
    )
    with (
        single_torch_thread(),  # The network takes a small share of the time, so this costs little.
        EnginePool(start_opponent, min(threads, settings.games)) as pool,
        Progress(f"Playing ({purpose})", settings.games, "games") as progress,
    ):
        harness = _Harness(dreamer, settings, purpose, pool, progress)
        games = harness.play(range(settings.games))
        failed = [game for game in games if game.fault]
        for game in failed:
            log.warning("Replaying game %d. %s", game.number, game.fault)
        for replayed in harness.play([game.number for game in failed]):
            games[replayed.number] = replayed
        return games


def sampling_of(dreamer: AnyDreamer, settings: HarnessSettings) -> Sampling:
    """Return the way of sampling that the harness's settings ask of this dreamer."""
    return dreamer.sampling(settings.temperature, settings.soft_cap, settings.dreaminess, settings.forgetting)


def legal_move_rate(games: Sequence[HarnessGame]) -> LegalRate:
    """Return the share of the dreamer's turns in these games whose first attempt was legal."""
    legal_by_game = [sum(turn.attempts[0].legal for turn in game.turns) for game in games]
    turns_by_game = [len(game.turns) for game in games]
    return rate_with_interval(legal_by_game, turns_by_game)


@contextmanager
def single_torch_thread() -> Iterator[None]:
    """Limit torch to one thread inside the block, so that its sums do not depend on the number of CPUs."""
    threads_before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)


class _OpenGame:
    """A game of the harness that is being played. Each side has a random generator of its own."""

    def __init__(
        self, number: int, opponent: Opponent, dreamer: AnyDreamer, settings: HarnessSettings, purpose: str
    ) -> None:
        self.number = number
        self.opponent = opponent
        self.dreamer_white = number % 2 == 0
        self.dreamer_random = stream(settings.seed, f"{purpose} dreamer", number)
        self._opponent_random = stream(settings.seed, f"{purpose} opponent", number)
        self._max_plies = settings.max_plies
        self._forfeits = settings.forfeit
        self.turns: list[Turn] = []
        self.moves: list[str] = []
        self.outcome: GameOutcome | None = None
        self.fault: str | None = None
        with self._ending_on_engine_fault():
            if isinstance(opponent, EnginePlayer):
                self.game: Game = EngineGame(dreamer.rules, opponent.engine)
            else:
                self.game = GeneratorGame(dreamer.rules)
            self.moves = self.game.moves  # This is the game's own list, which grows as moves are pushed.
            self.outcome = self.game.outcome()

    @property
    def is_dreamers_turn(self) -> bool:
        return self.dreamer_white == (len(self.moves) % 2 == 0)

    def add_turn(self, turn: Turn) -> None:
        """Record the dreamer's turn, which ends the game if it has no move to play."""
        if not turn.move:
            self.outcome = GameOutcome(UNFINISHED, "*")
        elif turn.forced and self._forfeits:
            turn = turn._replace(move="", forced=False)
            self.outcome = GameOutcome(FORFEIT, "0-1" if self.dreamer_white else "1-0")
        if turn.attempts:
            self.turns.append(turn)

    def play_ply(self) -> None:
        """Play the opponent's move, or the dreamer's, which must already be the last of `turns`."""
        with self._ending_on_engine_fault():
            if self.is_dreamers_turn:
                self.game.push(self.turns[-1].move)
            else:
                # Games share opponents, so each search must start with nothing left from another game.
                self.opponent.new_game()
                self.game.push(self.opponent.choose(self.game, self._opponent_random))
            self.outcome = outcome_or_ply_cap(self.game, self._max_plies)

    def finish(self) -> HarnessGame:
        assert self.outcome
        ending, result = self.outcome
        return HarnessGame(
            self.number, self.moves, self.dreamer_white, ending, result, self.fault, self.turns
        )

    @contextmanager
    def _ending_on_engine_fault(self) -> Iterator[None]:
        try:
            yield
        except EngineFault as fault:
            self.outcome = ENGINE_FAULT
            self.fault = str(fault)


class _Harness:
    """Plays numbered games between one dreamer and a pool of opponents."""

    def __init__(
        self,
        dreamer: AnyDreamer,
        settings: HarnessSettings,
        purpose: str,
        pool: EnginePool[Opponent],
        progress: Progress,
    ) -> None:
        self._dreamer = dreamer
        self._settings = settings
        self._purpose = purpose
        self._pool = pool
        self._progress = progress

    def play(self, numbers: Sequence[int]) -> list[HarnessGame]:
        """Play the games with these numbers, and return them in the same order."""
        finished = []
        for start in range(0, len(numbers), GAMES_PER_BATCH):
            batch = [self._start_game(number) for number in numbers[start : start + GAMES_PER_BATCH]]
            self._play_batch([game for game in batch if not game.outcome])
            finished += [game.finish() for game in batch]
        return finished

    def _start_game(self, number: int) -> _OpenGame:
        # An opponent gets games in pairs, one of each colour, so that all have as many searches at every ply.
        opponents = self._pool.workers
        opponent = opponents[number // 2 % len(opponents)]
        return _OpenGame(number, opponent, self._dreamer, self._settings, self._purpose)

    def _play_batch(self, games: list[_OpenGame]) -> None:
        """Play games to their ends, all at the same ply.

        At each ply the dreamer takes all its turns in one batch. Then each opponent's thread plays the ply in
        the games that it serves.
        """
        sampling = sampling_of(self._dreamer, self._settings)
        state = self._dreamer.decode_state(games=len(games), sampling=sampling)

        def play_ply_in_games_of(opponent: Opponent) -> None:
            for game in games:
                if game.opponent is opponent and not game.outcome:
                    game.play_ply()

        def move_played(game: _OpenGame, ply: int) -> str | None:
            return None if game.outcome else game.moves[ply]

        for _, active in step_together(state, games, move_played):
            rows = [row for row, game in enumerate(active) if game.is_dreamers_turn]
            if rows:
                positions = [active[row].game for row in rows]
                randoms = [active[row].dreamer_random for row in rows]
                turns = take_turns(state, rows, positions, randoms, sampling, self._settings.resample_cap)
                for row, turn in zip(rows, turns, strict=True):
                    active[row].add_turn(turn)
            self._pool.on_each(play_ply_in_games_of)
            # A game whose engine failed is not counted, because it will be replayed.
            self._progress.update(sum(1 for game in active if game.outcome and not game.fault))
