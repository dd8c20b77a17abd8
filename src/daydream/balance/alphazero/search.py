"""AlphaZero's tree search. It searches many games at once, so that each simulation is one network batch."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from daydream.balance.alphazero.encoding import build_encoding
from daydream.balance.alphazero.tree import (
    NO_CHILD,
    ROOT_NODE,
    TREE_EDGE,
    TREE_NODE,
    expand_leaves,
    select_leaves,
    set_root,
)
from daydream.game.games import Game, GameOutcome, GeneratorGame
from daydream.game.movegen.endings import build_endings
from daydream.game.movegen.jit import boxed
from daydream.game.movegen.tables import MAX_MOVES, POSITION
from daydream.game.players import outcome_or_ply_cap
from daydream.game.rules import Rules

_NOISE_SHARE = 0.25  # In training games, this much of the root's prior is replaced by Dirichlet noise.
# The noise's concentration is divided among the legal moves. That gives 0.3 to each of chess's usual 33.
_NOISE_CONCENTRATION = 10
_MAX_HISTORY_POSITIONS = 200  # A repetition is looked for among this many of a game's latest positions.

# From input planes [batch, squares, planes], it gives policy logits [batch, actions] and values [batch].
EvaluatePositions = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
# From the indices of the games that go on, it gives a move for each of those games.
ChooseMoves = Callable[[list[int]], list[str]]


class SearchedRoot(NamedTuple):
    """What a search found out about the position that it started from."""

    moves: list[str]  # the legal moves
    actions: np.ndarray  # [moves]: the index of each move's logit in the policy
    priors: np.ndarray  # [moves]: the network's probabilities, with any noise mixed in
    visits: np.ndarray  # [moves]
    value: float  # the mean over the simulations, for the side to move
    planes: np.ndarray  # [squares, input planes]: the position as the network saw it

    def best_move(self) -> str:
        """Return the move with the most visits."""
        # Half of a probability is less than one visit, so the priors only settle ties.
        return self.moves[np.argmax(self.visits + self.priors / 2)]

    def sample_move(self, random: Generator) -> str:
        """Draw a move at random, in proportion to its visits."""
        return self.moves[random.choice(len(self.moves), p=self.visits / self.visits.sum())]


class TreeSearch:
    """A PUCT search for one rule set, which asks `evaluate` about each new position."""

    def __init__(self, rules: Rules, evaluate: EvaluatePositions) -> None:
        self._encoding = build_encoding(rules)
        self._evaluate = evaluate
        self._square_count = rules.grid.squares
        self._boxed_tables = boxed(GeneratorGame(rules).tables)
        self._boxed_endings = boxed(build_endings(rules))
        self._edges = np.empty(0, TREE_EDGE)  # It grows as needed, and every search writes over it.
        self._move_buffer = np.empty(MAX_MOVES, np.int32)

    def search(
        self, games: Sequence[Game], simulations: int, noise_streams: Sequence[Generator] = ()
    ) -> list[SearchedRoot]:
        """Search the current position of each game.

        `noise_streams` is either empty or has a random stream for each game, from which its root gets noise.
        With no simulations, a root has only the network's priors and value.
        """
        trees, positions, history_keys = self._start_trees(games, node_count=simulations + 1)
        batch_planes = np.empty((len(games), self._square_count, self._encoding.input_plane_count), np.uint8)
        batch_games = np.empty(len(games), np.int64)
        edges_used = 0
        # Simulation 0 evaluates the roots, and does not count as one of the `simulations`.
        for simulation in range(simulations + 1):
            self._reserve_edges(edges_used + len(games) * MAX_MOVES)
            batch_size, edges_used = select_leaves(
                self._boxed_tables,
                self._boxed_endings,
                self._encoding.policy_plane_by_move_type,
                self._encoding.policy_plane_count,
                trees,
                positions,
                history_keys,
                self._edges,
                edges_used,
                simulation,
                self._move_buffer,
                batch_planes,
                batch_games,
            )
            if batch_size:
                logits, values = self._evaluate(batch_planes[:batch_size])
                expand_leaves(trees, self._edges, simulation, batch_games, logits, values)
            if simulation == 0:
                root_planes = batch_planes.copy()
                for index, random in enumerate(noise_streams):
                    self._add_root_noise(trees[index], random)
        return [
            self._read_root(game, tree, planes)
            for game, tree, planes in zip(games, trees, root_planes, strict=True)
        ]

    def _start_trees(
        self, games: Sequence[Game], node_count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return arrays with a row for each game: its nodes, their positions, and its history's hashes."""
        trees = np.zeros((len(games), node_count), TREE_NODE)
        positions = np.empty((len(games), node_count), POSITION)
        history_keys = np.zeros((len(games), _MAX_HISTORY_POSITIONS), np.int64)
        for index, game in enumerate(games):
            assert isinstance(game, GeneratorGame)
            set_root(
                self._boxed_tables,
                self._boxed_endings,
                game.recent_positions(_MAX_HISTORY_POSITIONS),
                trees[index],
                positions[index],
                history_keys[index],
            )
        return trees, positions, history_keys

    def _reserve_edges(self, count: int) -> None:
        """Make sure that the array of edges has at least this length, and keep what it holds."""
        if len(self._edges) < count:
            self._edges = np.concatenate([self._edges, np.empty(count, TREE_EDGE)])

    def _root_edges(self, tree: np.ndarray) -> np.ndarray:
        """Return a view of the root's edges, through which they can be changed."""
        first_edge = tree["first_edge"][ROOT_NODE]
        return self._edges[first_edge : first_edge + tree["edge_count"][ROOT_NODE]]

    def _add_root_noise(self, tree: np.ndarray, random: Generator) -> None:
        priors = self._root_edges(tree)["prior"]
        move_count = len(priors)
        noise = random.dirichlet(np.full(move_count, _NOISE_CONCENTRATION / move_count))
        priors += _NOISE_SHARE * (noise - priors)

    def _read_root(self, game: Game, tree: np.ndarray, planes: np.ndarray) -> SearchedRoot:
        assert isinstance(game, GeneratorGame)
        edges = self._root_edges(tree)
        children = edges["child"]
        return SearchedRoot(
            moves=list(game.codes),  # These are in the move generator's order, as the edges are.
            actions=edges["action"].copy(),
            priors=edges["prior"].copy(),
            visits=np.where(children != NO_CHILD, tree["visits"][children], 0),
            value=float(tree["value_sum"][ROOT_NODE] / tree["visits"][ROOT_NODE]),
            planes=planes,
        )


def play_in_lockstep(games: Sequence[Game], choose_moves: ChooseMoves, max_plies: int) -> list[GameOutcome]:
    """Play all the games to their ends, one ply of each at a time, and return their outcomes in order."""
    outcomes: dict[int, GameOutcome] = {}
    ongoing = list(range(len(games)))
    while True:
        for index in ongoing:
            if outcome := outcome_or_ply_cap(games[index], max_plies):
                outcomes[index] = outcome
        ongoing = [index for index in ongoing if index not in outcomes]
        if not ongoing:
            return [outcomes[index] for index in range(len(games))]
        for index, move in zip(ongoing, choose_moves(ongoing), strict=True):
            games[index].push(move)
