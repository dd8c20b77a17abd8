"""The checkpoints stage: legal rate and probe accuracy at each step of training that was kept."""

from pathlib import Path
from typing import Any

import numpy as np

from daydream.corpus.schema import read_games
from daydream.model.description import CHECKPOINTS
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS, Sampling
from daydream.probes.belief import probed_name
from daydream.probes.linear_probe import predict
from daydream.probes.probing import Study, probed_names
from daydream.probes.scores import overall
from daydream.results.statistics import Share, shares
from daydream.settings import BUNDLED_ENGINE, EngineSettings, ProbeSettings
from daydream.training.validation import Games, legal_draws, walk
from daydream.util.errors import DaydreamError
from daydream.util.files import write_json
from daydream.util.progress import Progress
from daydream.util.seeds import stream

GAMES = 100
PLIES = 60
ATTEMPTS = 4


def measure_checkpoints(
    model: Path, corpus: Path, out: Path, settings: ProbeSettings, engine: EngineSettings = BUNDLED_ENGINE
) -> None:
    """Every checkpoint meets the same positions and the same random numbers. The last is the model itself."""
    final = Dreamer.open(model, engine)
    folders = sorted((model / CHECKPOINTS).glob("[0-9]*"), key=lambda folder: int(folder.name))
    if not folders:
        raise DaydreamError(
            f"{model} has no checkpoints. Set the tier's training.keep_checkpoints to 7, say, "
            "which trains it again."
        )
    study = Study.of(final, corpus, settings)
    games = read_games(corpus, "validation", GAMES)
    steps = []
    with Progress("Probing", len(folders) + 1, "checkpoints") as bar:
        for folder in [*folders, model]:
            dreamer = Dreamer.open(folder, engine)
            steps.append(
                {"step": dreamer.metadata["step"], **_legal_rate(dreamer, games), **_probe(dreamer, study)}
            )
            bar.update()
    write_json(out, {"model": final.hash, "steps": steps})


def _legal_rate(dreamer: Dreamer, games: Games) -> dict[str, Share]:
    random = stream(0, "checkpoints")
    numbers = []
    legal = []
    for stop in walk(dreamer, games, PLIES, text_stride=10):
        numbers += stop.games
        legal += legal_draws(stop, Sampling(), random.random((len(stop.rows), ATTEMPTS, UNIFORMS)))
    return shares(np.repeat(numbers, ATTEMPTS), {"legal_rate": (np.array(legal), np.ones(len(legal)))})


def _probe(dreamer: Dreamer, study: Study) -> dict[str, Any]:
    seen = study.seen.examples(dreamer, probed_names(dreamer))
    name = probed_name(dreamer, study.choose_layer(dreamer, seen))
    read = predict(study.fit(seen[name]), study.unseen.examples(dreamer, [name])[name])
    return {"probed": name, **overall(study.unseen, read)}
