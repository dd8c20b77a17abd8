"""Lets a dreamer play both sides of a game."""

from collections.abc import Iterator

from daydream.evaluation.turns import take_turns
from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.serializer import GameSerializer, PageData
from daydream.util.seeds import stream


def play_alone(
    dreamer: Dreamer, serializer: GameSerializer, options: SamplingOptions, plies: int
) -> Iterator[PageData]:
    """Carry the serializer's game on for up to `plies` more plies, and yield the description of each."""
    game = serializer.game
    random = stream(options.seed, "alone")
    sampling = options.sampling(dreamer)
    decode_state = dreamer.decode_state(game.moves, sampling=sampling)
    for _ in range(plies):
        if game.outcome():
            return
        [turn] = take_turns(decode_state, [0], [game], [random], sampling, options.resample_cap)
        decode_state.advance([0], [turn.move])
        yield serializer.play(turn)
