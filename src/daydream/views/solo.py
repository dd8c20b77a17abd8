"""A dreamer playing both sides."""

from collections.abc import Iterator

from daydream._seeds import stream
from daydream.dream.turns import take_turns
from daydream.model.dreamer import Dreamer
from daydream.views.knobs import Knobs
from daydream.views.scenes import Narrator, Scene


def play_alone(dreamer: Dreamer, narrator: Narrator, knobs: Knobs, plies: int) -> Iterator[Scene]:
    """Carry the narrator's game on for `plies` more, or to its end."""
    game, random, sampling = narrator.game, stream(knobs.seed, "alone"), knobs.sampling(dreamer)
    cursor = dreamer.cursor(game.moves, sampling=sampling)
    for _ in range(plies):
        if game.outcome():
            return
        [turn] = take_turns(cursor, [0], [game], [random], sampling, knobs.resample_cap)
        cursor.advance([0], [turn.move])
        yield narrator.play(turn)
