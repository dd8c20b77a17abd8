"""Finds the models that a user names on each side of a comparison, and compares them."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from daydream.api.dreamer import load_dreamer
from daydream.evaluation.comparison import Comparison, Side, common_games, compare_sides
from daydream.game.given_games import GameLike, read_game_list
from daydream.model.dreamer import Dreamer
from daydream.model.folders import pretrained_folder
from daydream.settings.loading import configured_engine
from daydream.util.errors import DaydreamError
from daydream.util.nested import Tree, flatten
from daydream.util.paths import RESULTS

MAX_GAMES = 10_000
# Seeds may have been trained on different devices, and each may have been fine-tuned from a seed of its own.
_FREE_TO_VARY = ("training.seed", "training.device", "training.start_from")
_SEED_IN_NAME = re.compile(r"-seed\d+(?=-|$)")  # as in the name of a grid's member: kinds-gpt-seed2


def compare(a: Any, b: Any, games: int | Iterable[GameLike], seed: int, trust_code: bool) -> Comparison:
    """Compare two sides, as `daydream.compare` describes."""
    if isinstance(games, int) and not 2 <= games <= MAX_GAMES:
        raise DaydreamError(f"games is {games:,}. Ask for 2 to {MAX_GAMES:,}, or give a list of games.")
    if not isinstance(seed, int) or seed < 0:
        raise DaydreamError(f"The seed is {seed!r}. Give a whole number from 0 up.")
    sides = [_open_side(a, "A", trust_code), _open_side(b, "B", trust_code)]
    rules = sides[0].dreamers[0].rules
    for side in sides:
        for dreamer in side.dreamers:
            if dreamer.rules.key != rules.key:
                raise DaydreamError(
                    f"{sides[0].name} plays {rules.name}, and {side.name} plays other rules, "
                    f"{dreamer.rules.name}, so they share no positions. Compare models of one rule set."
                )
    if isinstance(games, int):
        given = common_games(rules, configured_engine(), games, seed)
    else:
        given = read_game_list(rules, games)
    return compare_sides(sides[0], sides[1], given)


def _open_side(given: Any, letter: str, trust_code: bool) -> Side:
    """Open a model, a name or a list of them. A side that has no name of its own is called by its letter."""
    dreamers = []
    for each in given if isinstance(given, list | tuple) else [given]:
        if isinstance(each, Dreamer):
            dreamers.append(each)
        else:
            dreamers += [load_dreamer(model, trust_code=trust_code) for model in _models_named(each)]
    name = str(given) if isinstance(given, str | PathLike) else letter
    if isinstance(given, str) and pretrained_folder(given) and (RESULTS / given / "model").is_dir():
        name += f" (the shipped model, not {RESULTS / given})"
    if not dreamers:
        raise DaydreamError(f"{letter} is an empty list. Give at least one model.")
    if len({dreamer.hash for dreamer in dreamers}) < len(dreamers):
        raise DaydreamError(
            f"{name} has the same weights twice, which would pass for two seeds. Give each once."
        )
    recipes = [_recipe(dreamer) for dreamer in dreamers]
    differing = [
        key for key in set().union(*recipes) if any(each.get(key) != recipes[0].get(key) for each in recipes)
    ]
    if differing:
        raise DaydreamError(
            f"The models of {name} are not seeds of one recipe: they differ in "
            f"{', '.join(sorted(differing))}. Build them all again, or compare them one by one."
        )
    return Side(name, dreamers)


def _recipe(dreamer: Dreamer) -> Tree:
    """Return what the seeds of one recipe have in common, under dotted keys."""
    history = {key: dreamer.metadata.get(key) for key in ("training", "corpus_sha256", "user_code")}
    recipe = flatten(
        {"tokenizer": dreamer.tokenizer.kind, "model": dreamer.network.settings.model_dump()} | history
    )
    return {key: value for key, value in recipe.items() if not key.startswith(_FREE_TO_VARY)}


def _models_named(name: Any) -> list[Any]:
    """Return what `load` should open for a name, which may also be a tier or a grid's recipe."""
    if not isinstance(name, str | PathLike) or pretrained_folder(name):
        return [name]
    for path in (Path(name), RESULTS / name):
        if (path / "model").is_dir() or (path / "model.json").is_file():
            return [path]
        members = path.parent.glob("*-seed*")
        if seeds := sorted(member for member in members if _SEED_IN_NAME.sub("", member.name) == path.name):
            return list(seeds)
    return [name]
