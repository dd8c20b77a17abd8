"""Measures a board model's legal rate in set-up positions.

Run it as `python -m benchmarks._set_ups MODEL GAMES.parquet`.

Each game gives one position for each side, at a random ply. A figure is the mean probability that a first
attempt is legal, under the gate's sampling.
"""

import argparse
from collections import defaultdict

import numpy as np
import pyarrow.parquet as pq
import torch

import daydream
from daydream.game.games import Game, new_game
from daydream.model.dreamer import Dreamer
from daydream.model.protocol import DecodeState
from daydream.uci.positions import read_position
from daydream.util.seeds import stream

LATER_PLIES = 10  # The model is asked again after it has read this many more moves of the game.


def _legal_mass(dreamer: Dreamer, state: DecodeState, game: Game) -> float:
    return float(state.score([0], [game.legal], dreamer.sampling())[0].sum())


def _set_up(dreamer: Dreamer, fen: str, moves: list[str]) -> DecodeState:
    position = read_position(dreamer.rules, ["fen", *fen.split(), "moves", *moves])
    return dreamer.decode_state_from(position.fen or dreamer.rules.start_fen, position.moves)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("games", help="a Parquet file from `daydream ingest`")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    dreamer = daydream.load(arguments.model)
    random = stream(0, "set-up positions")
    rates = defaultdict(list)
    for moves in pq.read_table(arguments.games)["moves"].to_pylist():
        for side, name in enumerate(("White", "Black")):
            if not (plies := range(2 + side, len(moves), 2)):
                continue
            ply = random.choice(plies)
            game = new_game(dreamer.rules).extend(moves[:ply])
            fen = game.fen
            state = _set_up(dreamer, fen, [])
            rates[f"Set up, {name} to move"].append(_legal_mass(dreamer, state, game))
            state = dreamer.decode_state(game.moves)
            rates["With the whole game"].append(_legal_mass(dreamer, state, game))
            if ply + LATER_PLIES < len(moves):
                since = moves[ply : ply + LATER_PLIES]
                state = _set_up(dreamer, fen, since)
                rates[f"{LATER_PLIES} plies on"].append(_legal_mass(dreamer, state, game.extend(since)))
    for name, found in sorted(rates.items()):
        print(f"{name:<24}{np.mean(found):8.2%} of {len(found):,} positions")


if __name__ == "__main__":
    main()
