"""A trained network's games against itself: for a corpus, and for the balance lab."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from daydream.balance import shards
from daydream.balance.alphazero.network import read_network
from daydream.balance.alphazero.player import TreeSearch, play_together
from daydream.balance.outcomes import precise_enough, tally_of
from daydream.corpus import schema, selfplay
from daydream.game.games import Game, Outcome, new_game
from daydream.game.rules import Rules
from daydream.settings import AlphaZeroSettings, BalanceSettings, SelfPlaySettings
from daydream.util.parquet import write_rows
from daydream.util.seeds import stream


def corpus_shard(
    rules: Rules, weights: Path, out: Path, games: range, settings: SelfPlaySettings, seed: int
) -> None:
    """The same random openings as the engine's self-play, and then the most visited move."""
    network, trained = read_network(weights, rules)
    opened = dict(islice(selfplay.openings(rules, settings.opening_plies, seed), games.start, games.stop))
    randoms = [stream(seed, "selfplay", number) for number in opened]
    search = TreeSearch(rules, network.judge)
    outcomes = _play(search, list(opened.values()), randoms, trained.simulations, 0, settings.max_plies)
    rows = [
        selfplay.game_row(game, outcome, f"{seed}-{number}", settings.opening_plies, _name(trained))
        for (number, game), outcome in zip(opened.items(), outcomes, strict=True)
    ]
    write_rows(out, rows, schema.SCHEMA)


def balance_shard(
    rules: Rules,
    weights: Path,
    out: Path,
    games: range,
    settings: BalanceSettings,
    earlier: Sequence[Path] = (),
) -> None:
    """A rung's games are searched in one batch, so the shard is played whole, or not at all."""
    network, trained = read_network(weights, rules)
    search = TreeSearch(rules, network.judge)
    enough = bool(earlier) and precise_enough(tally_of(shards.read_games(earlier)), settings.precision)
    rows = []
    for nodes, numbers in [] if enough else shards.rungs(games, settings):
        played = [new_game(rules) for _ in numbers]
        randoms = [shards.game_stream(rules, nodes, settings.seed, number) for number in numbers]
        outcomes = _play(search, played, randoms, nodes, trained.sampled_plies, settings.max_plies)
        entropies = prior_entropies(rules, search, randoms, shards.OPENING_PLIES)
        about = {"kind": "alphazero", "player": _name(trained), "nodes": nodes}
        rows += [
            shards.game_row(number, game.moves, outcome, opening_entropy=entropy, **about)
            for number, game, outcome, entropy in zip(numbers, played, outcomes, entropies, strict=True)
        ]
    write_rows(out, rows, shards.SCHEMA)


def prior_entropies(
    rules: Rules, search: TreeSearch, randoms: Sequence[Generator], plies: int
) -> list[float]:
    """For each stream, the prior's entropy summed along a line drawn from the prior, with no search.

    By the chain rule, their mean estimates the entropy of the whole opening.
    """
    games, totals = [new_game(rules) for _ in randoms], [0.0] * len(randoms)

    def choose(going: list[int]) -> list[str]:
        moves = []
        for index, root in zip(going, search.search([games[i] for i in going], 0), strict=True):
            prior = root.prior.astype(float) / root.prior.sum(dtype=float)
            totals[index] -= float(prior[prior > 0] @ np.log(prior[prior > 0]))
            moves.append(root.moves[randoms[index].choice(len(prior), p=prior)])
        return moves

    play_together(games, choose, plies)
    return totals


def _play(
    search: TreeSearch, games: list[Game], randoms: list[Generator], simulations: int, sampled_plies: int,
    max_plies: int,
) -> list[Outcome]:  # fmt: skip
    def choose(going: list[int]) -> list[str]:
        roots = search.search([games[index] for index in going], simulations)
        return [
            root.pick(randoms[index] if len(games[index].moves) < sampled_plies else None)
            for index, root in zip(going, roots, strict=True)
        ]

    return play_together(games, choose, max_plies)


def _name(trained: AlphaZeroSettings) -> str:
    """Networks of one name had like training, so the lab may compare their rule sets."""
    return (
        f"AlphaZero, {trained.blocks} blocks of {trained.channels}, "
        f"after {trained.iterations * trained.games:,} games at {trained.simulations} simulations"
    )
