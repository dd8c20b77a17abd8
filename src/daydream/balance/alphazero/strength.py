"""strength.json: a trained network's score against random play, its untrained self and the engine."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.random import Generator

from daydream.balance.alphazero.network import Network, build_network, read_network
from daydream.balance.alphazero.player import TreeSearch, play_together
from daydream.balance.outcomes import Tally, estimates
from daydream.corpus.selfplay import openings
from daydream.game.games import DRAW, PLY_CAP, Game, new_game
from daydream.game.opponents import open_opponent
from daydream.game.players import random_move
from daydream.game.rules import Rules
from daydream.results.journal import write_lab_record
from daydream.settings import BUNDLED_ENGINE, EngineSettings
from daydream.util.files import read_json, sha256, write_json
from daydream.util.seeds import stream

log = logging.getLogger(__name__)
DEPTHS = (1, 2, 3, 4)
MAX_PLIES = 400
Side = Callable[[list[Game], list[Generator]], list[str]]  # a move for each game


def measure_strength(
    rules: Rules,
    weights: Path,
    training: Path,
    out: Path,
    test_games: int,
    test_simulations: int,
    engine: EngineSettings = BUNDLED_ENGINE,
) -> None:
    """The scores also join the record of the network's `training`."""
    network, settings = read_network(weights, rules)
    starts = _openings(rules, test_games // 2, settings.seed)

    def searching(judged_by: Network) -> Side:
        search = TreeSearch(rules, judged_by.judge)
        return lambda games, _: [root.pick() for root in search.search(games, test_simulations)]

    def against(name: str, other: Side) -> dict[str, Any]:
        result = play_match(rules, searching(network), other, starts, settings.seed)
        log.info("AlphaZero scores %.1f%% against %s.", 100 * result["score"], name)
        return {"opponent": name, **result}

    matches = {
        "random": against("random play", one_by_one(random_move)),
        "untrained": against("the same search, untrained", searching(build_network(rules, settings))),
    }
    for depth in DEPTHS:
        with open_opponent(rules, engine, depth) as opponent:
            matches[f"depth_{depth}"] = against(
                f"{opponent.name}, depth {depth}", one_by_one(opponent.choose)
            )
    about = {
        "rules": rules.name,
        "network_sha256": sha256(weights),
        "simulations": test_simulations,
        "opening_plies": len(starts[0]),
    }
    write_json(out, about | {"matches": matches})
    metrics = {f"score_{name}": match["score"] for name, match in matches.items()}
    write_lab_record(read_json(training), metrics, [weights, out])


def one_by_one(choose: Callable[[Game, Generator], str]) -> Side:
    return lambda games, randoms: list(map(choose, games, randoms))


def _openings(rules: Rules, count: int, seed: int) -> list[list[str]]:
    """Different random openings, as short as the board allows: a long one decides the game."""
    found: list[list[str]] = [[]]
    for plies in (2, 4, 6):
        found = max(found, [game.moves for _, game in islice(openings(rules, plies, seed), count)], key=len)
        if len(found) == count:
            break
    return found


def play_match(
    rules: Rules, ours: Side, theirs: Side, starts: Sequence[list[str]], seed: int
) -> dict[str, Any]:
    """Each opening is played with both colours. In the score, a game stopped at the cap is half a point."""
    games = [new_game(rules).extend(moves) for moves in starts for _ in range(2)]
    randoms = [stream(seed, "alphazero match", number) for number in range(len(games))]

    def choose(going: list[int]) -> list[str]:
        moves: dict[int, str] = {}
        for side, is_ours in ((ours, True), (theirs, False)):
            if due := [i for i in going if (games[i].white_to_move == (i % 2 == 0)) == is_ours]:
                moves.update(zip(due, side([games[i] for i in due], [randoms[i] for i in due]), strict=True))
        return [moves[index] for index in going]

    results = Counter(
        outcome.result if number % 2 == 0 or outcome.result == DRAW else outcome.result[::-1]
        for number, outcome in enumerate(play_together(games, choose, MAX_PLIES))
    )
    wins, draws, losses, capped = (results[result] for result in ("1-0", DRAW, "0-1", PLY_CAP.result))
    return {
        "wins": wins,
        "draws": draws,
        "losses": losses,
        "capped": capped,
        "score": (wins + (draws + capped) / 2) / len(games),
        "interval": estimates(Tally(wins, draws + capped, losses))[0]["interval"],
    }
