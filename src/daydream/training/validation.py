"""Measures a dreamer in the positions of corpus games, where it is asked for moves but plays none."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from daydream.game.games import new_game
from daydream.model.dreamer import DREAM_TEMPERATURE, Dreamer
from daydream.model.protocol import DecodeState
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.model.stepping import step_together
from daydream.util.seeds import stream

# Games as `read_games` returns them: each game's moves, and how many of its first plies were random.
CorpusGames = Sequence[tuple[list[str], int]]

ATTEMPTS_PER_POSITION = 4
TEXT_STRIDE = 16  # A character model's legal rate is measured in one position out of this many.
FULL_DREAM_LEGAL_RATE = 0.05  # the legal rate that dreaminess 1 aims for
DREAMINESS_LEVELS = 21  # 0, 0.05, 0.1, and so on up to 1


class GamesAtPly(NamedTuple):
    """Several games at the same ply, with the dreamer about to move in each.

    The lists have an item a game.
    """

    decode_state: DecodeState  # the dreamer's state, which has read every game up to this ply
    ply: int
    rows: list[int]  # the game's row in that state
    game_numbers: list[int]  # the game's index among all the games that are being visited
    legal: list[list[str]]  # the legal moves
    played: list[str]  # the move that was played next
    chosen: list[bool]  # whether a player chose that move, as against its being part of a random opening


class DreaminessScale(TypedDict):
    """How a model turns a dreaminess into a temperature and a soft cap. It is stored in model.json."""

    temperature: float  # the same at every level
    levels: list[float]  # dreaminess, from 0 to 1
    softness: list[float]  # 1 / soft cap at each level, where 0 means no cap


def visit_positions(
    dreamer: Dreamer, games: CorpusGames, max_plies: int, text_stride: int
) -> Iterator[GamesAtPly]:
    """Feed the games to the dreamer side by side, and yield the position before each of their moves.

    A character model is slow, so for such a model only one position in every `text_stride` is yielded.
    """
    visit_every = text_stride if dreamer.network.needs_full_pass else 1
    replays = [new_game(dreamer.rules) for _ in games]
    moves = [game_moves[:max_plies] for game_moves, _ in games]
    random_plies = [count for _, count in games]
    decode_state = dreamer.decode_state(games=len(games))

    def play_next_move(number: int, ply: int) -> str | None:
        if ply + 1 >= len(moves[number]):  # No move is predicted from the position after a game's last.
            return None
        replays[number].push(moves[number][ply])
        return moves[number][ply]

    for ply, ongoing in step_together(decode_state, range(len(games)), play_next_move):
        # Adding the game's number staggers the games, so that every ply is visited in some of them.
        rows = [row for row, number in enumerate(ongoing) if (number + ply) % visit_every == 0]
        if not rows:
            continue
        numbers = [ongoing[row] for row in rows]
        legal_moves = [replays[number].legal for number in numbers]
        played_moves = [moves[number][ply] for number in numbers]
        was_chosen = [ply >= random_plies[number] for number in numbers]
        yield GamesAtPly(decode_state, ply, rows, numbers, legal_moves, played_moves, was_chosen)


def sample_legality(positions: GamesAtPly, sampling: Sampling, uniforms: np.ndarray) -> list[bool]:
    """Sample attempts in each position, and return whether each attempt is legal, in one flat list.

    `uniforms` is [positions, attempts, UNIFORMS_PER_ATTEMPT], and holds the random numbers to sample with.
    """
    samples_by_position = positions.decode_state.sample(positions.rows, uniforms, sampling)
    is_legal = []
    for samples, legal_moves in zip(samples_by_position, positions.legal, strict=True):
        is_legal += [sample.move in legal_moves for sample in samples]
    return is_legal


def sampled_legal_rates(
    dreamer: Dreamer, games: CorpusGames, samplings: Sequence[Sampling], max_plies: int
) -> list[float]:
    """Return the share of attempts that are legal in the games' positions, for each way of sampling.

    Every sampling gets the same random numbers, so that chance adds little to the differences between them.
    """
    random = stream(0, "validation")
    outcomes_by_sampling: list[list[bool]] = [[] for _ in samplings]
    for positions in visit_positions(dreamer, games, max_plies, TEXT_STRIDE):
        uniforms = random.random((len(positions.rows), ATTEMPTS_PER_POSITION, UNIFORMS_PER_ATTEMPT))
        for outcomes, sampling in zip(outcomes_by_sampling, samplings, strict=True):
            outcomes += sample_legality(positions, sampling, uniforms)
    return [float(np.mean(outcomes)) for outcomes in outcomes_by_sampling]


def calibrate_dreaminess(dreamer: Dreamer, games: CorpusGames, max_plies: int) -> DreaminessScale:
    """Find the soft caps at which the legal rate falls evenly, from its best at dreaminess 0 to 5% at 1."""
    # Measure with no cap, and then with caps from 64 down to about 0.35. Softness is 1 / cap.
    tried_softness = [0.0, *(2 ** np.arange(-6, 1.6, 0.5)).tolist()]
    samplings = [Sampling(DREAM_TEMPERATURE, 1 / value if value else None) for value in tried_softness]
    rates = np.minimum.accumulate(sampled_legal_rates(dreamer, games, samplings, max_plies))
    best_rate = rates[0]

    # A model that is legal under a tenth of the time aims for half of its best rate.
    aim = min(FULL_DREAM_LEGAL_RATE, best_rate / 2)
    lowest_rate = max(aim, rates[-1])

    # Interpolation needs drops that strictly grow. A slight slope parts two caps that measured the same.
    drops = best_rate - rates + 1e-9 * np.arange(len(rates))
    full_drop = max(best_rate - lowest_rate, drops[1:].min())
    levels = np.linspace(0, 1, DREAMINESS_LEVELS)
    softness = np.interp(levels * full_drop, drops, tried_softness)
    return DreaminessScale(
        temperature=DREAM_TEMPERATURE, levels=levels.round(2).tolist(), softness=softness.round(6).tolist()
    )
