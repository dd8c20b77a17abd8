"""The look-up tables with which `compiled_replay.py` traces a move back from its target square.

They are built from `tables`, the record of a rule set that `game/movegen/tables.py` defines. As there, a
piece's *code* is 2 × kind + colour, and a move's *mode* has the bits MOVES and CAPTURES.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from daydream.game.movegen.tables import CODES, MOVES, SQUARES, Record
from daydream.game.rules import BLACK, WHITE

# One way for a piece to reach a square. `step` is the difference between two successive squares on the way.
ROUTE = np.dtype([("origin", "i1"), ("step", "i1"), ("mode", "i1")])


def build_routes(tables: Record) -> np.ndarray:
    """Return the routes by which each piece can reach each square of an empty board.

    The shape is [piece code, target square, route]. A route whose mode is 0 marks the end of each list.
    """
    route_lists: dict[tuple[int, int], list[tuple[int, int, int]]] = defaultdict(list)
    for code in range(2, 2 * tables["kinds"] + 2):  # Kinds are numbered from 1.
        move_vectors = tables["vectors"][code, : tables["vector_count"][code]].tolist()
        for direction, reach, mode in move_vectors:
            for origin, target, distance in _walk_rays(tables, direction, reach):
                step = (target - origin) // distance
                route_lists[code, target].append((origin, step, mode))
    for code, origin, target in _double_steps(tables):
        route_lists[code, target].append((origin, (target - origin) // 2, MOVES))

    max_routes = max(map(len, route_lists.values()), default=0)
    routes = np.zeros((CODES, SQUARES, max_routes + 1), ROUTE)
    for (code, target), route_list in route_lists.items():
        if tables["may_enter"][code, target]:
            routes[code, target, : len(route_list)] = route_list
    return routes


def build_attack_lines(tables: Record) -> np.ndarray:
    """Return the directions in which a king can be attacked from another square, or across it.

    The shape is [king's square, other square]. Each entry has one bit for each direction.
    """
    attack_lines = np.zeros((SQUARES, SQUARES), np.int64)
    for direction in range(tables["directions"]):
        longest_reach = tables["side_reach"][:, direction].max()
        for square, king_square, _ in _walk_rays(tables, direction, longest_reach):
            attack_lines[king_square, square] |= 1 << direction
    return attack_lines


def _double_steps(tables: Record) -> Iterator[tuple[int, int, int]]:
    """Yield the piece code, the origin and the target of every double step that a pawn can make."""
    if not tables["pawn"]:
        return
    files = int(tables["files"])
    for colour, forward in ((WHITE, files), (BLACK, -files)):
        for origin in np.flatnonzero(tables["double_step"][colour]).tolist():
            target = origin + 2 * forward
            if 0 <= target < tables["squares"]:
                yield 2 * tables["pawn"] + colour, origin, target


def _walk_rays(tables: Record, direction: int, reach: int) -> Iterator[tuple[int, int, int]]:
    """Yield every origin, each square within `reach` steps of it in one direction, and the steps taken."""
    next_square = tables["step"][direction].tolist()  # It is -1 at the edge of the board.
    for origin in range(tables["squares"]):
        square = next_square[origin]
        distance = 1
        while square >= 0 and distance <= reach:
            yield origin, square, distance
            square = next_square[square]
            distance += 1
