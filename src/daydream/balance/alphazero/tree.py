"""The compiled inner loops of the tree search, which is Monte Carlo tree search with the PUCT rule.

Many games are searched at once, and each has a *tree*, which is a row of an array of nodes. Simulation 0
evaluates the root, which is node 0. Each later simulation n walks down from the root, and adds node n as a
new leaf, unless it runs into a finished game. A node's legal moves are its *edges*. They lie side by side in
one array that all the trees share.

A *boxed* record is one that is passed in an array of length one.
"""

import numpy as np

from daydream.balance.alphazero.encoding import encode_move, encode_position
from daydream.game.movegen.endings import GOES_ON, ending, position_key
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.tables import Record

EXPLORATION = 1.5  # PUCT's constant c
DISCOUNT = 0.99  # A value shrinks by this factor for each ply, so that a near win beats a far one.
_UNVISITED_PENALTY = 0.1  # A move that has no visit yet is taken to be this much worse than its position.

ROOT_NODE = 0
NO_CHILD = 0  # The root is no node's child, so its index is free to mean this.
_NO_PARENT = -1

# Values run from −1 to 1, and are for the side that is to move at the node.
TREE_NODE = np.dtype(
    [
        ("key", "i8"),  # the position's hash, which shows repetitions
        ("parent", "i4"),
        ("first_edge", "i4"),
        ("edge_count", "i4"),  # 0 if the game is over
        ("visits", "i4"),
        ("value", "f4"),  # the network's value, or the result if the game is over
        ("value_sum", "f4"),  # over all the visits
    ],
    align=True,
)
TREE_EDGE = np.dtype(
    [
        ("move", "i4"),  # packed
        ("action", "i4"),  # the index of the move's logit in the policy
        ("child", "i4"),
        ("prior", "f4"),
    ]
)


@bare_kernel
def set_root(
    boxed_tables: np.ndarray,
    boxed_endings: np.ndarray,
    recent_positions: np.ndarray,
    tree: np.ndarray,
    positions: np.ndarray,
    history_keys: np.ndarray,
) -> None:
    """Make the last of a game's `recent_positions` its tree's root, and hash them all into `history_keys`."""
    for index in range(len(recent_positions)):
        history_keys[index] = position_key(boxed_tables[0], boxed_endings[0], recent_positions[index])
    positions[ROOT_NODE] = recent_positions[len(recent_positions) - 1]
    tree[ROOT_NODE].parent = _NO_PARENT


@bare_kernel
def select_leaves(
    boxed_tables: np.ndarray,
    boxed_endings: np.ndarray,
    plane_by_move_type: np.ndarray,
    policy_plane_count: int,
    trees: np.ndarray,  # [games, nodes]
    positions: np.ndarray,  # [games, nodes]
    history_keys: np.ndarray,  # [games, recent positions]
    edges: np.ndarray,
    edges_used: int,
    simulation: int,
    move_buffer: np.ndarray,
    batch_planes: np.ndarray,  # [games, squares, input planes]
    batch_games: np.ndarray,  # [games]
) -> tuple[int, int]:
    """Run the first half of a simulation: walk each tree down to a leaf, and gather a batch for the network.

    If the game is over at a leaf, its result is backed up at once. Any other leaf gets its edges and joins
    the batch: its position goes into the next row of `batch_planes`, and its game's index into `batch_games`.

    Return the size of the batch, and the number of edges that are in use afterwards.
    """
    tables = boxed_tables[0]
    endings = boxed_endings[0]
    batch_size = 0
    for game in range(len(trees)):
        tree = trees[game]
        leaf_index = _walk_to_leaf(tables, tree, positions[game], edges, simulation)
        if leaf_index != simulation:  # An earlier simulation found that the game is over here.
            _back_up(tree, leaf_index)
            continue

        leaf = tree[leaf_index]
        position = positions[game, leaf_index]
        leaf.key = position_key(tables, endings, position)
        move_count = generate(tables, position, move_buffer)
        occurrences = _count_occurrences(tree, leaf_index, history_keys[game])
        ending_code, result = ending(tables, endings, position, wide(move_count), wide(occurrences))
        # The root is searched even if a draw could be claimed there, since the caller wants a move.
        if move_count == 0 or (ending_code != GOES_ON and leaf_index != ROOT_NODE):
            leaf.value = result
            _back_up(tree, leaf_index)
            continue

        leaf.first_edge = edges_used
        leaf.edge_count = move_count
        for index in range(move_count):
            move = wide(move_buffer[index])
            edge = edges[edges_used + index]
            edge.move = move
            edge.action = encode_move(tables, position, plane_by_move_type, policy_plane_count, move)
            edge.child = NO_CHILD
        edges_used += move_count

        encode_position(tables, position, occurrences > 1, batch_planes[batch_size])
        batch_games[batch_size] = game
        batch_size += 1
    return batch_size, edges_used


@bare_kernel
def expand_leaves(
    trees: np.ndarray,  # [games, nodes]
    edges: np.ndarray,
    simulation: int,
    batch_games: np.ndarray,  # [at least the batch]
    logits: np.ndarray,  # [batch, actions]
    values: np.ndarray,  # [batch]
) -> None:
    """Run the second half of a simulation: give the network's answers to the leaves of the batch.

    Each leaf's priors become a softmax over the logits of its legal moves, and its value is backed up.
    """
    for row in range(len(values)):
        tree = trees[batch_games[row]]
        leaf = tree[simulation]
        first_edge = leaf.first_edge
        end_edge = first_edge + leaf.edge_count

        max_logit = -1e30
        for index in range(first_edge, end_edge):
            max_logit = max(max_logit, logits[row, edges[index].action])
        total = 0.0
        for index in range(first_edge, end_edge):
            edges[index].prior = np.exp(logits[row, edges[index].action] - max_logit)
            total += edges[index].prior
        for index in range(first_edge, end_edge):
            edges[index].prior /= total

        leaf.value = values[row]
        _back_up(tree, simulation)


@bare_kernel
def _walk_to_leaf(
    tables: Record, tree: np.ndarray, positions: np.ndarray, edges: np.ndarray, new_node: int
) -> int:
    """Follow the best edges down from the root, and return the index of the node at which the walk ends.

    At an edge that has no child, `new_node` becomes the child and is returned. Otherwise the walk ends at a
    node where the game is over.
    """
    node_index = wide(ROOT_NODE)
    while node_index != new_node and tree[node_index].edge_count > 0:
        edge = edges[_select_edge(tree, edges, node_index)]
        if edge.child == NO_CHILD:
            edge.child = new_node
            tree[new_node].parent = node_index
            positions[new_node] = positions[node_index]
            play(tables, positions[new_node], wide(edge.move))
        node_index = wide(edge.child)
    return node_index


@bare_kernel
def _select_edge(tree: np.ndarray, edges: np.ndarray, node_index: int) -> int:
    """Return the index of the node's best edge by the PUCT rule, or of an edge that is known to win at once.

    An edge scores its mean value, plus c × prior × √(the node's visits) / (1 + the edge's visits).
    """
    node = tree[node_index]
    exploration = EXPLORATION * np.sqrt(node.visits)
    unvisited_value = node.value_sum / node.visits - _UNVISITED_PENALTY
    best_index = wide(node.first_edge)
    best_score = -1e9
    for index in range(node.first_edge, node.first_edge + node.edge_count):
        edge = edges[index]
        score = unvisited_value + exploration * edge.prior
        if edge.child != NO_CHILD:
            child = tree[edge.child]
            wins_at_once = child.edge_count == 0 and child.value < 0
            if wins_at_once:
                return index
            # The child's values are for the opponent.
            score = -child.value_sum / child.visits + exploration * edge.prior / (1 + child.visits)
        if score > best_score:
            best_index = index
            best_score = score
    return best_index


@bare_kernel
def _back_up(tree: np.ndarray, node_index: int) -> None:
    """Count a visit to a leaf and to each node above it. The leaf's value changes its sign at every ply."""
    value = float(tree[node_index].value)
    while node_index != _NO_PARENT:
        tree[node_index].visits += 1
        tree[node_index].value_sum += value
        node_index = tree[node_index].parent
        value = -DISCOUNT * value


@bare_kernel
def _count_occurrences(tree: np.ndarray, node_index: int, history_keys: np.ndarray) -> int:
    """Count how often a node's position has stood on the board, in the game and on the way down to it."""
    key = tree[node_index].key
    count = 0
    while node_index != ROOT_NODE:  # The root's own key is among the `history_keys`.
        count += tree[node_index].key == key
        node_index = tree[node_index].parent
    for earlier_key in history_keys:
        count += earlier_key == key
    return count
