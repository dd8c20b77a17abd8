"""PUCT, compiled. Each game has a row of `nodes`, and simulation n makes node n of it; `edges` is shared."""

import numpy as np

from daydream.balance.alphazero.encoding import action, encode
from daydream.game.movegen.endings import GOES_ON, ending, position_key
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import bare_kernel, wide

EXPLORATION = 1.5
DISCOUNT = 0.99  # for each ply, so that a near win beats a far one
_UNTRIED = 0.1  # a move that has no visit yet is taken to be this much worse than its position

# A node's `value` and `total` are for the side to move there. A finished game's node has no edges.
NODE = np.dtype(
    [("key", "i8"), *((name, "i4") for name in ("parent", "first", "count", "visits")), ("value", "f4"),
     ("total", "f4")],
    align=True,
)  # fmt: skip
EDGE = np.dtype([("move", "i4"), ("action", "i4"), ("child", "i4"), ("prior", "f4")])  # child 0 is none yet


@bare_kernel
def _select(tree: np.ndarray, edges: np.ndarray, at: int) -> int:
    node = tree[at]
    urge, untried = EXPLORATION * np.sqrt(node.visits), node.total / node.visits - _UNTRIED
    best, best_score = wide(node.first), -1e9
    for index in range(node.first, node.first + node.count):
        score = untried + urge * edges[index].prior
        if edges[index].child:
            child = tree[edges[index].child]
            if child.count == 0 and child.value < 0:  # it wins at once
                return index
            score = -child.total / child.visits + urge * edges[index].prior / (1 + child.visits)
        if score > best_score:
            best, best_score = index, score
    return best


@bare_kernel
def _back_up(tree: np.ndarray, at: int) -> None:
    value = float(tree[at].value)
    while at >= 0:
        tree[at].visits += 1
        tree[at].total += value
        at, value = tree[at].parent, -DISCOUNT * value


@bare_kernel
def _occurrences(tree: np.ndarray, at: int, past: np.ndarray) -> int:
    """How often a node's position has stood on the board, in the game and on the way down from the root."""
    key, count = tree[at].key, 0
    while at > 0:
        count += tree[at].key == key
        at = tree[at].parent
    for earlier in past:
        count += earlier == key
    return count


@bare_kernel
def plant(
    tables: np.ndarray, endings: np.ndarray, recent: np.ndarray, tree: np.ndarray, positions: np.ndarray,
    past: np.ndarray,
) -> None:  # fmt: skip
    """Make the last of `recent` a tree's root."""
    for index in range(len(recent)):
        past[index] = position_key(tables[0], endings[0], recent[index])
    positions[0] = recent[len(recent) - 1]
    tree[0].parent = -1


@bare_kernel
def descend(
    tables: np.ndarray, endings: np.ndarray, planes: np.ndarray, outputs: int, nodes: np.ndarray,
    positions: np.ndarray, past: np.ndarray, edges: np.ndarray, used: int, simulation: int, legal: np.ndarray,
    inputs: np.ndarray, waiting: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Walk each tree to a leaf. A finished game is backed up at once, and any other leaf joins the batch.

    Returns the size of the batch, whose games are in `waiting`, and the number of edges now in use.
    """
    t, e, batch = tables[0], endings[0], 0
    for game in range(len(nodes)):
        tree, at = nodes[game], wide(0)
        while at != simulation and tree[at].count:
            edge = edges[_select(tree, edges, at)]
            if edge.child == 0:
                edge.child, tree[simulation].parent = simulation, at
                positions[game, simulation] = positions[game, at]
                play(t, positions[game, simulation], wide(edge.move))
            at = wide(edge.child)
        if at != simulation:
            _back_up(tree, at)
            continue
        leaf, p = tree[at], positions[game, at]
        leaf.key, count = position_key(t, e, p), generate(t, p, legal)
        seen = _occurrences(tree, at, past[game])
        code, score = ending(t, e, p, wide(count), wide(seen))
        # The root is searched even if it could be claimed as a draw, since its caller wants a move.
        if count == 0 or (code != GOES_ON and at > 0):
            leaf.value = score
            _back_up(tree, at)
            continue
        leaf.first, leaf.count = used, count
        for index in range(count):
            edge = edges[used + index]
            edge.move, edge.action, edge.child = (
                legal[index],
                action(t, p, planes, outputs, wide(legal[index])),
                0,
            )
        encode(t, p, seen > 1, inputs[batch])
        waiting[batch] = game
        batch, used = batch + 1, used + count
    return batch, used


@bare_kernel
def expand(
    nodes: np.ndarray, edges: np.ndarray, simulation: int, waiting: np.ndarray, logits: np.ndarray,
    values: np.ndarray,
) -> None:  # fmt: skip
    """Give the waiting leaves the network's answers: a softmax over their legal moves, and a value."""
    for row in range(len(values)):
        leaf, top, total = nodes[waiting[row], simulation], -1e30, 0.0
        for index in range(leaf.first, leaf.first + leaf.count):
            top = max(top, logits[row, edges[index].action])
        for index in range(leaf.first, leaf.first + leaf.count):
            edges[index].prior = np.exp(logits[row, edges[index].action] - top)
            total += edges[index].prior
        for index in range(leaf.first, leaf.first + leaf.count):
            edges[index].prior /= total
        leaf.value = values[row]
        _back_up(nodes[waiting[row]], simulation)
