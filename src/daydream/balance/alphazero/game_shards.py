"""A trained network's games against itself, as a shard of a corpus or a shard of the balance lab."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.random import Generator

from daydream.balance.alphazero.network import read_network
from daydream.balance.alphazero.search import TreeSearch, play_in_lockstep
from daydream.balance.ladder import game_stream, games_by_budget, is_precise_enough
from daydream.balance.shards import OPENING_PLIES, BalanceGame, read_shards, tally_results, write_shard
from daydream.corpus.schema import SCHEMA
from daydream.corpus.selfplay import distinct_openings, game_row
from daydream.game.games import Game, GameOutcome, new_game
from daydream.game.rules import Rules
from daydream.settings import AlphaZeroSettings, BalanceSettings, SelfPlaySettings
from daydream.util.parquet import write_rows


def write_alphazero_corpus_shard(
    rules: Rules, weights: Path, out: Path, games: range, settings: SelfPlaySettings, seed: int
) -> None:
    """Play a range of a corpus's `games` with the network in `weights`, and write them to `out`.

    The games start with the same random openings as the engine's self-play. After those, the network always
    plays the move that its search visited most.
    """
    network, network_settings = read_network(weights, rules)
    search = TreeSearch(rules, network.evaluate)
    games_by_number = dict(
        islice(distinct_openings(rules, settings.opening_plies, seed), games.start, games.stop)
    )
    outcomes = _play_out(
        search, list(games_by_number.values()), network_settings.simulations, settings.max_plies
    )
    name = _player_name(network_settings)
    rows = [
        game_row(game, outcome, f"{seed}-{number}", settings.opening_plies, name)
        for (number, game), outcome in zip(games_by_number.items(), outcomes, strict=True)
    ]
    write_rows(out, rows, SCHEMA)


def write_alphazero_balance_shard(
    rules: Rules,
    weights: Path,
    out: Path,
    games: range,
    settings: BalanceSettings,
    earlier: Sequence[Path] = (),
) -> None:
    """Play some of the balance lab's games with the network in `weights`, and write them to `out`.

    `games` holds the numbers of the games at the lowest budget, and `earlier` the shards before this one.
    All the games at one budget are searched in one batch, so play cannot stop partway. The shard is either
    played whole, or left empty because the earlier games have reached `settings.precision`.
    """
    network, network_settings = read_network(weights, rules)
    if earlier and is_precise_enough(tally_results(read_shards(earlier)), settings.precision):
        write_shard(out, [])
        return
    search = TreeSearch(rules, network.evaluate)
    rows = []
    for nodes, numbers in games_by_budget(games, settings).items():
        rung_games = [new_game(rules) for _ in numbers]
        streams = [game_stream(rules, nodes, settings.seed, number) for number in numbers]
        outcomes = _play_out(
            search, rung_games, nodes, settings.max_plies, network_settings.sampled_plies, streams
        )
        entropies = estimate_prior_entropies(rules, search, streams, OPENING_PLIES)
        for number, game, outcome, entropy in zip(numbers, rung_games, outcomes, entropies, strict=True):
            row = BalanceGame(
                game=number,
                moves=game.moves,
                result=outcome.result,
                ending=outcome.ending,
                opening_entropy=entropy,
                kind="alphazero",
                player=_player_name(network_settings),
                nodes=nodes,
                depth=None,
            )
            rows.append(row)
    write_shard(out, rows)


def estimate_prior_entropies(
    rules: Rules, search: TreeSearch, streams: Sequence[Generator], plies: int
) -> list[float]:
    """Estimate the entropy of the first `plies` plies under the network's prior, once for each stream.

    Each stream draws a line of moves from the prior, with no search, and the prior's entropy is summed along
    that line. By the chain rule, the mean of such sums is the entropy of the whole opening, in nats.
    """
    games = [new_game(rules) for _ in streams]
    entropies = [0.0] * len(streams)

    def choose_moves(ongoing: list[int]) -> list[str]:
        roots = search.search([games[index] for index in ongoing], simulations=0)
        moves = []
        for index, root in zip(ongoing, roots, strict=True):
            # The priors have single precision, so their sum may be too far from 1 to draw from.
            priors = root.priors.astype(float) / root.priors.sum(dtype=float)
            nonzero = priors[priors > 0]
            entropies[index] -= float(nonzero @ np.log(nonzero))
            moves.append(root.moves[streams[index].choice(len(priors), p=priors)])
        return moves

    play_in_lockstep(games, choose_moves, plies)
    return entropies


def _play_out(
    search: TreeSearch,
    games: list[Game],
    simulations: int,
    max_plies: int,
    sampled_plies: int = 0,
    streams: Sequence[Generator] = (),
) -> list[GameOutcome]:
    """Play the games to their ends, with no noise in the search.

    A game's first `sampled_plies` moves are drawn in proportion to their visits, from its own entry of
    `streams`. Every later move is the most visited one.
    """

    def choose_moves(ongoing: list[int]) -> list[str]:
        roots = search.search([games[index] for index in ongoing], simulations)
        moves = []
        for index, root in zip(ongoing, roots, strict=True):
            is_sampled = len(games[index].moves) < sampled_plies
            moves.append(root.sample_move(streams[index]) if is_sampled else root.best_move())
        return moves

    return play_in_lockstep(games, choose_moves, max_plies)


def _player_name(settings: AlphaZeroSettings) -> str:
    """Name a network by its size and its training.

    The balance page compares two rule sets only if their players have the same name.
    """
    return (
        f"AlphaZero, {settings.blocks} blocks of {settings.channels}, "
        f"after {settings.iterations * settings.games:,} games at {settings.simulations} simulations"
    )
