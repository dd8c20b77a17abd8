"""Train small models that are given only chess moves, and study the illegal moves they dream.

The public interface is `load`, the dreamer that it returns, `boards`, `examine` and `DaydreamError`. Every
submodule is private.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from daydream.util.errors import DaydreamError

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from os import PathLike

    from daydream.game.rules import Rules
    from daydream.model.dreamer import Dreamer

__all__ = ["DaydreamError", "boards", "examine", "load"]


def load(path: str | PathLike[str], device: str = "cpu") -> Dreamer:
    """Open a shipped model, such as `regular`, `regular-nextmove` or `regular-gpt`, or a model of your own.

    That is a folder such as `results/grand/model`, or `runs:/ID/model` or `models:/grand@released`.
    """
    from daydream.api.locating import located
    from daydream.model.dreamer import Dreamer
    from daydream.model.folders import engine_for_model

    with located(path) as folder:
        return Dreamer.open(folder, engine_for_model(folder), device)


def boards(games: Iterable[Sequence[str]], rules: str | Rules = "chess") -> list[list[str]]:
    """For each game, its placement before each ply and after the last. `rules` may be a `dreamer.rules`."""
    from daydream.game.replay import placements
    from daydream.game.variants.verification import load_rules
    from daydream.settings.loading import configured_engine

    if isinstance(rules, str):
        rules = load_rules(rules, configured_engine())
    return placements(rules, games)


def examine(
    model: Any,
    out: str | PathLike[str],
    rules: str | Rules | None = None,
    notation: str = "uci",
    games: int = 200,
    *,
    temperature: float = 0.9,
    seed: int = 1,
    exam_games: int | None = None,
    task: str | PathLike[str] | None = None,
    force: bool = False,
    **outside: Any,
) -> dict[str, Any]:
    """Write a model's games, gate, exam and pages in `out`, and return the content of gate.json.

    `model` is anything with `sample(moves, n, temperature, seed)`, or a name that `daydream examine` takes.
    `rules` are the model's own, or else chess. `force` replaces files that an earlier call did not write.
    Other keywords are the settings of a tier's `outside`.
    """
    from os import PathLike
    from pathlib import Path

    from daydream.api.examine import examine
    from daydream.model.folders import pretrained_folder

    if isinstance(model, str | PathLike) and pretrained_folder(model):
        model = load(model)
    options = {
        "games": games,
        "temperature": temperature,
        "seed": seed,
        "exam_games": exam_games,
        "task": task,
        "force": force,
    }
    return examine(model, Path(out), rules, options | outside | {"notation": notation}, load)
