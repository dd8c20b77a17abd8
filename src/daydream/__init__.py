"""Train small models that are given only chess moves, and study the illegal moves they dream.

The public interface is `load`, the dreamer that it returns, `boards`, `explain`, `compare`, `examine` and
`DaydreamError`. Every submodule is private.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from daydream.util.errors import DaydreamError

if TYPE_CHECKING:
    from collections.abc import Iterable
    from os import PathLike

    import pandas as pd

    from daydream.api.dreamer import LoadedDreamer
    from daydream.evaluation.comparison import Comparison
    from daydream.game.given_games import GameLike
    from daydream.game.rules import Rules

__all__ = ["DaydreamError", "boards", "compare", "examine", "explain", "load"]


def load(path: str | PathLike[str], device: str = "cpu", *, trust_code: bool = False) -> LoadedDreamer:
    """Open a shipped model, such as `regular`, `regular-nextmove` or `regular-gpt`, or a model of your own.

    That is a folder such as `results/grand/model`, an export as `hf:NAME_OR_FOLDER`, or `runs:/ID/model` or
    `models:/grand@released`. A model with a layer of its author's own opens only with `trust_code`.
    """
    from daydream.api.dreamer import load_dreamer

    return load_dreamer(path, device, trust_code)


def boards(
    games: Iterable[GameLike], rules: str | Rules = "chess", fen: str | None = None
) -> list[list[str]]:
    """For each game, its placement before each ply and after the last. `rules` may be a `dreamer.rules`."""
    from daydream.game.given_games import read_game_list
    from daydream.game.replay import placements

    rule_set = _rule_set(rules)
    return placements(rule_set, read_game_list(rule_set, games, fen))


def explain(rows: pd.DataFrame, rules: str | Rules = "chess", notation: str = "auto") -> pd.DataFrame:
    """Judge recorded attempts, as the command `daydream explain` does.

    `rows` has the column "attempt", with "moves" (the game so far), "fen", or both. The result is a copy with
    four more: "legal", "reason", "sentence" and "uci". `notation` is that of the attempts: "uci" or "san".
    """
    from daydream.api.explain import explain_rows

    return explain_rows(rows, _rule_set(rules), notation)


def compare(
    a: Any, b: Any, *, games: int | Iterable[GameLike] = 100, seed: int = 1, trust_code: bool = False
) -> Comparison:
    """Measure two models in the same positions, and say whether one attempts fewer illegal moves.

    `a` and `b` are each a dreamer, a name that `load` takes, a tier that is built, or a list of those that
    are seeds of one recipe. The name of a grid's member without its seed stands for all its seeds. `games`
    is how many to play for their positions, or a list of your own.

    The result prints as an answer in words. It has `difference`, `interval` and `differs`.
    """
    from daydream.api.compare import compare

    return compare(a, b, games, seed, trust_code)


def examine(
    model: Any,
    out: str | PathLike[str],
    rules: str | Rules | None = None,
    notation: str | None = None,
    games: int = 200,
    *,
    temperature: float = 0.9,
    seed: int = 1,
    attempts: int | None = None,
    forfeit: bool | None = None,
    exam_games: int | None = None,
    task: str | PathLike[str] | None = None,
    only: str | Iterable[str] | None = None,
    dry_run: bool = False,
    force: bool = False,
    **outside: Any,
) -> dict[str, Any]:
    """Write a model's games, gate, panel, exam and pages in `out`, and return the content of gate.json.

    `model` is anything with `sample(moves, n, temperature, seed)`, or a name that `daydream examine` takes.
    `rules` are the model's own, or else chess. `force` replaces files that an earlier call did not write.
    Other keywords are the command's options, or the settings of a tier's `outside`.

    If `only` leaves the gate out, the first part's result is returned. A `dry_run` returns its estimates.
    """
    import logging
    from pathlib import Path

    from daydream.api.examine.run import examine

    options = {
        "notation": notation,
        "games": games,
        "temperature": temperature,
        "seed": seed,
        "attempts": attempts,
        "forfeit": forfeit,
        "exam_games": exam_games,
        "task": task,
        "only": only,
        "dry_run": dry_run,
        "force": force,
    }
    return examine(model, Path(out), rules, options | outside, logging.getLogger(__name__).info)


def _rule_set(rules: str | Rules) -> Rules:
    from daydream.game.rules import Rules
    from daydream.game.variants.verification import load_rules
    from daydream.settings.loading import configured_engine

    if not isinstance(rules, str | Rules):
        raise DaydreamError(
            f'The rules are {rules!r:.60}. Give a name such as "chess", or a `dreamer.rules`.'
        )
    return load_rules(rules, configured_engine()) if isinstance(rules, str) else rules
