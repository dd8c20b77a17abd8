"""Measures what beliefs, forgetting and edits need to know of one model.

Forgetting needs to know how many squares must forget to make a given share of attempts illegal. An edit needs
the slot that stands for each piece. A next-move model also needs a probe to read its slots. All three follow
from the weights and the rule set alone, so they can be measured later for a model that was stored without
them. None of them changes the network.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator

from daydream.game.games import Game, new_game
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.game.players import random_move
from daydream.game.replay import boards_of
from daydream.game.rules import Rules
from daydream.model.board.beliefs import BeliefDecoder, SlotReader
from daydream.model.board.decoding import BoardDecodeState
from daydream.model.board.memory import BoardMemory
from daydream.model.board.slot_probe import fit_slot_probe
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT, Sampling
from daydream.model.stepping import step_together
from daydream.results.model import ForgettingTable, SlotProbeWeights
from daydream.util.seeds import stream

# Forgetting is measured in games that the model plays against itself.
GAMES = 48
PLIES = (2, 6, 12, 24, 48)  # Each is pooled with the ply after it, so that both sides move.
FORGET_RATES = (0, 0.1, 0.25, 0.5, 1)
ATTEMPTS_PER_BELIEF = 8

# Typical slots are measured in random games, which promote and capture more than real ones.
RANDOM_GAMES = 24
MAX_RANDOM_PLIES = 160


# The probe is fitted on this many games of the model against itself, and as many random ones. It reads one
# position in PROBE_STRIDE, because neighbouring positions are nearly alike.
PROBE_GAMES = 96
PROBE_STRIDE = 8


class GameWithBoards(NamedTuple):
    """A game, and the true board at each of its positions."""

    moves: list[str]
    boards: list[str]  # before each ply and after the last, as in `Game.board`


def occupant_symbols(rules: Rules) -> str:
    """Return the board character of each class of the occupant head. The first is ".", an empty square."""
    # A piece code has a colour, so codes 0 and 1 both stand for an empty square. The head needs only one.
    return symbols_by_code(rules)[1:]


def calibrate_forgetting(network: BoardMemory, rules: Rules, reader: SlotReader) -> ForgettingTable:
    """Measure the share of illegal attempts at several plies, with several shares of the squares forgetting.

    A longer game has more to misremember, so one share of squares would not do for every ply.
    """
    random = stream(0, "forgetting")
    decoder = BeliefDecoder(network, [], GAMES, reader)
    is_illegal: dict[tuple[int, float], list[bool]] = defaultdict(list)  # by ply and forget rate

    def move_played(game: Game, ply: int) -> str | None:
        # A game goes on even if a draw could be claimed, which leaves more games to measure at late plies.
        return game.moves[ply] if game.legal and ply <= PLIES[-1] else None

    for ply, games in step_together(decoder, [new_game(rules) for _ in range(GAMES)], move_played):
        even_ply = ply - ply % 2
        if even_ply in PLIES:
            for rate in FORGET_RATES:
                forgetful = Sampling(forget_rate_by_ply=((ply, rate),))
                is_illegal[even_ply, rate] += _judge_attempts(decoder, games, forgetful, random)
        _play_moves(decoder, games, random)

    plies_reached = [ply for ply in PLIES if (ply, 0) in is_illegal]
    illegal_rates = []
    for ply in plies_reached:
        measured = [np.mean(is_illegal[ply, rate]) for rate in FORGET_RATES]
        illegal_rates.append(np.maximum.accumulate(measured))  # A curve that fell could not be inverted.
    return ForgettingTable(
        plies=plies_reached, shares=list(FORGET_RATES), illegal=np.round(illegal_rates, 4).tolist()
    )


def _judge_attempts(
    decoder: BeliefDecoder, games: list[Game], forgetful: Sampling, random: Generator
) -> list[bool]:
    """Draw one belief in each game, sample attempts on it, and return whether each attempt is illegal."""
    rows = range(len(games))
    believed = decoder.believe(rows, forgetful, [random] * len(games))
    uniforms = random.random((len(games), ATTEMPTS_PER_BELIEF, UNIFORMS_PER_ATTEMPT))
    is_illegal = []
    for game, samples in zip(games, believed.decode_state.sample(rows, uniforms, Sampling()), strict=True):
        is_illegal += [sample.move not in game.legal for sample in samples]
    return is_illegal


def _play_moves(decoder: BoardDecodeState, games: list[Game], random: Generator) -> None:
    """Play the model's attempt in each game, with no forgetting. If it is illegal, play a random move."""
    uniforms = random.random((len(games), 1, UNIFORMS_PER_ATTEMPT))
    samples = decoder.sample(range(len(games)), uniforms, Sampling())
    for game, [sample] in zip(games, samples, strict=True):
        game.push(sample.move if sample.move in game.legal else random_move(game, random))


@torch.no_grad()
def typical_slots(network: BoardMemory, rules: Rules) -> dict[str, list[float]]:
    """Return the mean slot of each piece, and of an empty square, by its board character."""
    slots_by_game = []
    boards = []
    for game in play_random_games(network, rules, stream(0, "typical slots")):
        memory = network.all_slots(network.read(game.moves)).mT  # [positions, squares, channels]
        slots_by_game.append(memory.flatten(0, 1).cpu().numpy())
        boards += game.boards
    slots = np.concatenate(slots_by_game)  # [positions · squares, channels]
    occupants = np.array(list("".join(boards)))  # [positions · squares]
    return {
        str(symbol): slots[occupants == symbol].mean(0, np.float64).round(6).tolist()
        for symbol in np.unique(occupants)
    }


@torch.no_grad()
def calibrate_slot_probe(network: BoardMemory, rules: Rules) -> SlotProbeWeights:
    """Fit the probe that reads a next-move model's belief.

    The model's own games hold its usual play, such as castling. Random games hold the rare promotions.
    """
    random = stream(0, "slot probe")
    games = [
        *_play_own_games(network, rules, random),
        *play_random_games(network, rules, random, PROBE_GAMES),
    ]
    symbols = occupant_symbols(rules)
    slots = []
    occupants = []
    for number, game in enumerate(games):
        plies = slice(number % PROBE_STRIDE, None, PROBE_STRIDE)
        memory = network.all_slots(network.read(game.moves)).mT  # [positions, squares, channels]
        slots.append(memory[plies].flatten(0, 1).cpu())
        occupants += [symbols.index(symbol) for board in game.boards[plies] for symbol in board]
    weight, bias = fit_slot_probe(torch.cat(slots), torch.tensor(occupants), len(symbols))
    return SlotProbeWeights(weight=weight.tolist(), bias=bias.tolist())


def _play_own_games(network: BoardMemory, rules: Rules, random: Generator) -> list[GameWithBoards]:
    """Return games of the model against itself. None is longer than the games that it was trained on."""
    max_plies = min(network.settings.context, MAX_RANDOM_PLIES)
    decoder = BoardDecodeState(network, [], PROBE_GAMES)
    games = [new_game(rules) for _ in range(PROBE_GAMES)]

    def move_played(game: Game, ply: int) -> str | None:
        return game.moves[ply] if game.legal and ply + 1 < max_plies else None

    for _, unfinished_games in step_together(decoder, games, move_played):
        _play_moves(decoder, unfinished_games, random)
    return [GameWithBoards(game.moves, boards_of(rules, game.moves)) for game in games]


def play_random_games(
    network: BoardMemory, rules: Rules, random: Generator, count: int = RANDOM_GAMES
) -> Iterator[GameWithBoards]:
    """Yield games to average slots over. None is longer than the games that the network was trained on."""
    max_plies = min(network.settings.context, MAX_RANDOM_PLIES)
    for _ in range(count):
        game = new_game(rules)
        boards = [game.board]
        while game.legal and len(game.moves) < max_plies:
            game.push(random_move(game, random))
            boards.append(game.board)
        yield GameWithBoards(game.moves, boards)
