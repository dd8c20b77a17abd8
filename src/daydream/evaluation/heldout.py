"""The dreamer along corpus games that it never trained on, beside a uniformly random legal mover."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from daydream.corpus.schema import read_games
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import GREEDY, PLAIN, UNIFORMS, Sampling
from daydream.results.statistics import PLIES_PER_BAND
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.training.validation import legal_draws, walk
from daydream.util.files import write_json
from daydream.util.seeds import stream

GAMES, MAX_PLIES, DRAWS = 400, 200, 4
SAMPLED = Sampling(0.9)


def measure_heldout(model: Path, corpus: Path, out: Path, engine: EngineSettings = BUNDLED_ENGINE) -> None:
    """Loss and move match leave out each game's random opening plies, which nothing could predict."""
    dreamer, games = Dreamer.open(model, engine), read_games(corpus, "validation", GAMES)
    random = stream(0, "heldout")
    sampled: dict[int, list[bool]] = defaultdict(list)
    greedy: dict[int, list[bool]] = defaultdict(list)
    surprises, matches, options = [], [], []
    for stop in walk(dreamer, games, MAX_PLIES, text_stride=10):
        uniforms = random.random((len(stop.rows), DRAWS, UNIFORMS))
        sampled[stop.ply // PLIES_PER_BAND] += legal_draws(stop, SAMPLED, uniforms)
        greedy[stop.ply // PLIES_PER_BAND] += legal_draws(stop, GREEDY, uniforms[:, :1])
        scored = stop.cursor.score(stop.rows, stop.legal, PLAIN)
        for chances, legal, played, chosen in zip(scored, stop.legal, stop.played, stop.chosen, strict=True):
            if chosen:
                surprises.append(-np.log(max(chances[legal.index(played)], 1e-300)))
                matches.append(legal[int(chances.argmax())] == played)
                options.append(len(legal))
    by_ply = [
        {
            "from": band * PLIES_PER_BAND,
            "to": (band + 1) * PLIES_PER_BAND - 1,
            "positions": len(greedy[band]),
            "sampled": _mean(sampled[band]),
            "argmax": _mean(greedy[band]),
        }
        for band in sorted(greedy)
    ]
    write_json(
        out,
        {
            "games": len(games),
            "positions": sum(map(len, greedy.values())),
            "temperature": SAMPLED.temperature,
            "legal_rate": {
                "sampled": _mean([legal for band in sampled.values() for legal in band]),
                "argmax": _mean([legal for band in greedy.values() for legal in band]),
            },
            "by_ply": by_ply,
            "loss": {"model": _mean(surprises), "uniform": _mean(np.log(options).tolist())},
            "move_match": {"model": _mean(matches), "uniform": _mean([1 / count for count in options])},
            "model_sha256": dreamer.hash,
        },
    )


def _mean(values: list[bool] | list[float]) -> float | None:
    return float(np.mean(values)) if values else None
