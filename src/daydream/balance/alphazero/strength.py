"""Testing a trained network in matches against random play, its untrained self, and the engine.

Where the engine does not know the rules, the alpha-beta player stands in for it.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from numpy.random import Generator

from daydream.balance.alphazero.network import AlphaZeroNetwork, build_network, read_network
from daydream.balance.alphazero.search import TreeSearch, play_in_lockstep
from daydream.corpus.selfplay import distinct_openings
from daydream.game.games import DRAW, PLY_CAP, Game, new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.results.alphazero import AlphaZeroMatch, AlphaZeroStrength, AlphaZeroTraining
from daydream.results.journal import write_lab_record
from daydream.results.outcomes import ResultTally, estimate_score_and_draw_rate
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.files import sha256
from daydream.util.seeds import stream

log = logging.getLogger(__name__)

OPPONENT_DEPTHS = (1, 2, 3, 4)
MAX_MATCH_PLIES = 400
_OPENING_LENGTHS = (2, 4, 6)  # in plies, in the order in which they are tried

# From some games and a random stream for each, it gives a move for each game.
BatchPlayer = Callable[[list[Game], list[Generator]], list[str]]


def measure_strength(
    rules: Rules,
    weights: Path,
    training: Path,
    out: Path,
    test_games: int,
    test_simulations: int,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """Play the network in `weights` against each opponent, and write strength.json to `out`.

    `training` is the network's training.json. The scores are also added to the record of that training run,
    from which MLflow takes them.
    """
    network, settings = read_network(weights, rules)
    opening_lines = _choose_openings(rules, test_games // 2, settings.seed)
    trained_player = _network_player(rules, network, test_simulations)
    untrained_player = _network_player(rules, build_network(rules, settings), test_simulations)

    def play_against(opponent: BatchPlayer, opponent_name: str) -> AlphaZeroMatch:
        match = play_match(rules, trained_player, opponent, opponent_name, opening_lines, settings.seed)
        log.info("AlphaZero scores %.1f%% against %s.", 100 * match.score, opponent_name)
        return match

    matches = {
        "random": play_against(as_batch_player(random_move), "random play"),
        "untrained": play_against(untrained_player, "the same search, untrained"),
    }
    for depth in OPPONENT_DEPTHS:
        with open_opponent(rules, engine, depth) as opponent:
            name = f"{opponent.name}, depth {depth}"
            matches[f"depth_{depth}"] = play_against(as_batch_player(opponent.choose), name)

    strength = AlphaZeroStrength(
        rules=rules.name,
        network_sha256=sha256(weights),
        simulations=test_simulations,
        opening_plies=len(opening_lines[0]),
        matches=matches,
    )
    strength.write(out)
    metrics = {f"score_{key}": match.score for key, match in matches.items()}
    write_lab_record(AlphaZeroTraining.read(training).to_dict(), metrics, [weights, out])


def as_batch_player(choose_move: Callable[[Game, Generator], str]) -> BatchPlayer:
    """Make a player of many games from a function that chooses a move in one."""
    return lambda games, streams: list(map(choose_move, games, streams))


def _network_player(rules: Rules, network: AlphaZeroNetwork, simulations: int) -> BatchPlayer:
    search = TreeSearch(rules, network.evaluate)
    return lambda games, _: [root.best_move() for root in search.search(games, simulations)]


def _choose_openings(rules: Rules, count: int, seed: int) -> list[list[str]]:
    """Return `count` different random openings of one length, or as many as the rule set has.

    They are as short as that number allows, because a long random opening decides the game.
    """
    best_lines: list[list[str]] = [[]]
    for plies in _OPENING_LENGTHS:
        lines = [game.moves for _, game in islice(distinct_openings(rules, plies, seed), count)]
        if len(lines) > len(best_lines):
            best_lines = lines
        if len(best_lines) == count:
            break
    return best_lines


def play_match(
    rules: Rules,
    player: BatchPlayer,
    opponent: BatchPlayer,
    opponent_name: str,
    opening_lines: Sequence[list[str]],
    seed: int,
) -> AlphaZeroMatch:
    """Play each opening once with each colour, and return the results of `player`."""
    games = []
    player_has_white = []
    for moves in opening_lines:
        for has_white in (True, False):
            games.append(new_game(rules).extend(moves))
            player_has_white.append(has_white)
    streams = [stream(seed, "alphazero match", number) for number in range(len(games))]

    def ask(mover: BatchPlayer, indices: list[int]) -> dict[int, str]:
        """Return the mover's move in each of these games, by the game's index."""
        if not indices:
            return {}
        moves = mover([games[index] for index in indices], [streams[index] for index in indices])
        return dict(zip(indices, moves, strict=True))

    def choose_moves(ongoing: list[int]) -> list[str]:
        players_turn = [index for index in ongoing if games[index].white_to_move == player_has_white[index]]
        opponents_turn = [index for index in ongoing if games[index].white_to_move != player_has_white[index]]
        moves = ask(player, players_turn) | ask(opponent, opponents_turn)
        return [moves[index] for index in ongoing]

    outcomes = play_in_lockstep(games, choose_moves, MAX_MATCH_PLIES)
    as_white = Counter(outcome.result for outcome in outcomes[0::2])
    as_black = Counter(outcome.result for outcome in outcomes[1::2])
    wins = as_white["1-0"] + as_black["0-1"]
    losses = as_white["0-1"] + as_black["1-0"]
    draws = as_white[DRAW] + as_black[DRAW]
    capped = as_white[PLY_CAP.result] + as_black[PLY_CAP.result]
    # In the score, a game that was stopped at the ply cap counts as a draw.
    estimate, _ = estimate_score_and_draw_rate(ResultTally(wins, draws + capped, losses))
    return AlphaZeroMatch(
        opponent=opponent_name,
        wins=wins,
        draws=draws,
        losses=losses,
        capped=capped,
        score=(wins + (draws + capped) / 2) / len(games),
        interval=estimate.interval,
    )
