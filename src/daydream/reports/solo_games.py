"""A dreamer playing both sides."""

from collections.abc import Iterator

from daydream.evaluation.turns import take_turns
from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.reports.scenes import GameSerializer, Scene
from daydream.util.seeds import stream


def play_alone(
    dreamer: Dreamer, narrator: GameSerializer, knobs: SamplingOptions, plies: int
) -> Iterator[Scene]:
    """Carry the narrator's game on for `plies` more, or to its end."""
    game, random, sampling = narrator.game, stream(knobs.seed, "alone"), knobs.sampling(dreamer)
    cursor = dreamer.decode_state(game.moves, sampling=sampling)
    for _ in range(plies):
        if game.outcome():
            return
        [turn] = take_turns(cursor, [0], [game], [random], sampling, knobs.resample_cap)
        cursor.advance([0], [turn.move])
        yield narrator.play(turn)
