"""The tree search over many games at once, so that each simulation is one batch for the network."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.alphazero import tree
from daydream.balance.alphazero.encoding import build_encoding
from daydream.game.games import Game, GeneratorGame, Outcome
from daydream.game.movegen.endings import build_endings
from daydream.game.movegen.jit import boxed
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import stopped
from daydream.game.rules import Rules

NOISE = 0.25  # its share of the root's prior
_CONCENTRATION = 10  # of the Dirichlet noise, over all moves: 0.3 for each of chess's 33
_PAST = 200

Judge = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # planes → logits and values
Chooser = Callable[[list[int]], list[str]]  # the places of some games in a list → a move for each


class Root(NamedTuple):
    """A searched position. The first four have an entry for each legal move."""

    moves: list[str]
    actions: np.ndarray
    prior: np.ndarray
    visits: np.ndarray
    value: float  # for the side to move
    planes: np.ndarray

    def pick(self, random: Generator | None = None) -> str:
        """The most visited move, or with `random` one drawn in proportion to its visits."""
        if random is None:
            return self.moves[np.argmax(self.visits + self.prior / 2)]
        return self.moves[random.choice(len(self.moves), p=self.visits / self.visits.sum())]


class TreeSearch:
    def __init__(self, rules: Rules, judge: Judge) -> None:
        self._encoding, self._judge, self._squares = build_encoding(rules), judge, rules.grid.squares
        self._tables, self._endings = boxed(GeneratorGame(rules).tables), boxed(build_endings(rules))
        self._edges, self._legal = np.empty(0, tree.EDGE), np.empty(MAX_MOVES, np.int32)

    def search(self, games: Sequence[Game], simulations: int, noise: Sequence[Generator] = ()) -> list[Root]:
        """`noise` has a stream for each game, or none. With no simulations, a root has only its prior."""
        t, e, encoding, shape = self._tables, self._endings, self._encoding, (len(games), simulations + 1)
        nodes, positions = np.zeros(shape, tree.NODE), np.empty(shape, POSITION)
        past, names = np.zeros((len(games), _PAST), np.int64), []
        for row, game in enumerate(games):
            assert isinstance(game, GeneratorGame)
            tree.plant(t, e, game.recent_positions(_PAST), nodes[row], positions[row], past[row])
            names.append(list(game.codes))  # in the generator's order, as the edges will be
        inputs = np.empty((len(games), self._squares, encoding.inputs), np.uint8)
        waiting, used = np.empty(len(games), np.int64), 0
        for simulation in range(simulations + 1):
            if len(self._edges) < (room := used + len(games) * MAX_MOVES):
                self._edges = np.concatenate([self._edges, np.empty(room, tree.EDGE)])
            batch, used = tree.descend(
                t, e, encoding.planes, encoding.outputs, nodes, positions, past, self._edges, used,
                simulation, self._legal, inputs, waiting,
            )  # fmt: skip
            if batch:
                tree.expand(nodes, self._edges, simulation, waiting, *self._judge(inputs[:batch]))
            if simulation == 0:
                planes = inputs.copy()
                for row, random in enumerate(noise):
                    prior = self._root_edges(nodes[row])["prior"]
                    prior += NOISE * (random.dirichlet([_CONCENTRATION / len(prior)] * len(prior)) - prior)
        return [self._root(*parts) for parts in zip(nodes, names, planes, strict=True)]

    def _root_edges(self, nodes: np.ndarray) -> np.ndarray:
        return self._edges[nodes["first"][0] :][: nodes["count"][0]]

    def _root(self, nodes: np.ndarray, moves: list[str], planes: np.ndarray) -> Root:
        edges = self._root_edges(nodes)
        visits = np.where(edges["child"] > 0, nodes["visits"][edges["child"]], 0)
        value = float(nodes["total"][0] / nodes["visits"][0])
        return Root(moves, edges["action"].copy(), edges["prior"].copy(), visits, value, planes)


def play_together(games: Sequence[Game], choose: Chooser, max_plies: int) -> list[Outcome]:
    """Play the games to their ends, a ply of each at a time."""
    outcomes = [stopped(game, max_plies) for game in games]
    while going := [index for index, outcome in enumerate(outcomes) if not outcome]:
        for index, move in zip(going, choose(going), strict=True):
            games[index].push(move)
            outcomes[index] = stopped(games[index], max_plies)
    return [outcome for outcome in outcomes if outcome]
