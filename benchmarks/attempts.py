"""Measures how fast a GPT samples on one core, beside `transformers` with the same weights and its cache.

Both follow 100 games for 40 plies, and draw one attempt in every game at every ply.
"""

import torch

from benchmarks._shared import Measurement, copy_to_transformers, per_second, random_games, untrained_dreamer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.util.seeds import stream

GAMES = 100
PLIES = 40


@torch.no_grad()
def _compare(name: str) -> Measurement:
    dreamer = untrained_dreamer(name)
    peer = copy_to_transformers(dreamer).eval()
    games = random_games(dreamer.rules, GAMES, PLIES)
    random = stream(0, "benchmark")
    sampling = Sampling()

    def ours() -> int:
        state = dreamer.decode_state(games=GAMES)
        for moves in zip(*games, strict=True):
            state.sample(range(GAMES), random.random((GAMES, 1, UNIFORMS_PER_ATTEMPT)), sampling)
            state.advance(range(GAMES), moves)
        return GAMES * PLIES

    def draw(logits: torch.Tensor) -> torch.Tensor:
        return torch.multinomial((logits[:, -1] / sampling.temperature).softmax(1), 1)

    def theirs() -> int:
        output = peer(torch.full((GAMES, 1), dreamer.tokenizer.START))
        cache = output.cache
        for moves in zip(*games, strict=True):
            draw(peer(draw(output.logits), cache=cache).logits)
            cache.crop(-1)  # The sampled origin is dropped, and the game's own move is read instead.
            played = torch.from_numpy(dreamer.tokenizer.encode(moves)).view(GAMES, 2)
            output = peer(played, cache=cache, logits_to_keep=1)
        return GAMES * PLIES

    return Measurement(
        f"Sampling, `{name}`", "attempts/s", per_second(ours, 4), per_second(theirs, 4), "`transformers`"
    )


def run() -> list[Measurement]:
    torch.set_num_threads(1)
    return [_compare(name) for name in ("micro-gpt", "regular-gpt", "grand-gpt")]
