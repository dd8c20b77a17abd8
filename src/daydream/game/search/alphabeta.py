"""Alpha-beta search with iterative deepening and quiescence, on a budget of nodes.

Start at `search`, at the end.

Numba cannot reliably cache a function that calls itself, so the search keeps a stack of its own. A *level* is
a place on that stack, and the root is level 0. The record `state` has an entry for each level. The lists of
moves of all levels lie one after another in the array `moves`, each move with its entry in `priorities`.
"""

import numpy as np

from daydream.game.movegen.endings import nobody_can_win, position_key
from daydream.game.movegen.generator import attacked, generate, in_check, play
from daydream.game.movegen.jit import bare_kernel, wide
from daydream.game.movegen.moves import origin_of, pack_move, promotion_of, target_of
from daydream.game.movegen.piece_codes import EMPTY, code_of, colour_of, kind_of
from daydream.game.movegen.tables import CAPTURES, CODES, DIRECTION, MAX_MOVES, MODE, REACH, SQUARES, Record
from daydream.game.search.evaluation import material, mobility

MATE = 1_000_000
INFINITE = 2_000_000
_UNKNOWN = 3_000_000  # This stands in place of a score.

MAX_LEVELS = 48
MAX_PAST_POSITIONS = 200  # So many positions before the root are checked for a repetition.
_MAX_QUIESCENCE_PLIES = 8
_POSITIONAL_MARGIN = 90  # Mobility and placement are taken to change by at most so many centipawns.
_BEST_MOVE_SLOTS = 1 << 14
_NO_NODE_LIMIT = 1 << 62

# Moves are searched in order of priority. A killer is a quiet move that caused a cutoff at the same level.
_BEST_MOVE_PRIORITY = 1 << 30
_CAPTURE_PRIORITY = 1 << 21
_KILLER_PRIORITY = 1 << 20
_MAX_HISTORY_PRIORITY = 1 << 19

SEARCH_STATE = np.dtype(
    [
        ("nodes", "i8"),
        ("node_limit", "i8"),
        ("root_index", "i8"),  # Where the root is in `keys`. The game's earlier positions come before it.
        ("root_side", "i8"),
        ("root_mobility", "i8"),
        ("alpha", "i8", MAX_LEVELS),
        ("beta", "i8", MAX_LEVELS),
        ("best_score", "i8", MAX_LEVELS),
        ("depth", "i8", MAX_LEVELS),  # The plies still to search. At 0 and below, only captures are.
        ("first_move", "i8", MAX_LEVELS),  # Where the level's list begins in `moves`.
        ("moves_left", "i8", MAX_LEVELS),
        ("current_move", "i8", MAX_LEVELS),
        ("keys", "i8", MAX_PAST_POSITIONS + MAX_LEVELS),
        ("root_moves", "i4", MAX_MOVES),
        ("root_scores", "i4", MAX_MOVES),
        # The last three order the moves, and are kept from one search to the next.
        ("best_moves", "i4", _BEST_MOVE_SLOTS),  # This is indexed by the low bits of a position's key.
        ("killers", "i4", MAX_LEVELS),
        ("history", "i4", (CODES, SQUARES)),  # How often a piece's move to a square has caused a cutoff.
    ],
    align=True,
)


@bare_kernel
def _best_move_slot(state: Record, level: int) -> int:
    return state.keys[state.root_index + level] & (_BEST_MOVE_SLOTS - 1)


@bare_kernel
def _list_captures(tables: Record, position: Record, out: np.ndarray, first: int) -> int:
    """Write the captures to `out` from index `first` on, and return their number. Some may be illegal.

    Return −1 if a pawn can reach a promotion square, because the full generator is then needed.
    """
    end = first
    for origin in range(tables.squares):
        code = position.board[origin]
        if code == EMPTY or colour_of(code) != position.side:
            continue
        for vector in range(tables.vector_count[code]):
            direction = tables.vectors[code, vector, DIRECTION]
            target = origin
            for _ in range(tables.vectors[code, vector, REACH]):
                target = tables.step[direction, target]
                if target < 0:
                    break
                if kind_of(code) == tables.pawn and tables.promotes[position.side, target]:
                    return -1
                occupant = position.board[target]
                if occupant:
                    can_capture = tables.vectors[code, vector, MODE] & CAPTURES != 0
                    if (
                        can_capture
                        and colour_of(occupant) != position.side
                        and tables.may_enter[code, target]
                    ):
                        out[end] = pack_move(origin, target, 0)
                        end += 1
                    break
    return end - first


@bare_kernel
def _prioritise(
    tables: Record,
    weights: Record,
    state: Record,
    position: Record,
    moves: np.ndarray,
    priorities: np.ndarray,
    level: int,
    count: int,
    min_gain: int,
) -> int:
    """Give a priority to each of a level's `count` moves, and return how many of them are kept.

    If `min_gain` is not 0, only the moves that safely win so much material are kept.
    """
    first = state.first_move[level]
    best_move = state.best_moves[_best_move_slot(state, level)]
    kept = 0
    for index in range(first, first + count):
        move = moves[index]
        target = wide(target_of(move))
        mover = position.board[origin_of(move)]
        victim = position.board[target]
        gain = weights.value[victim] if colour_of(victim) != position.side else -weights.value[victim]
        if promotion_of(move):
            gain += weights.value[code_of(promotion_of(move), 0)] - weights.value[mover]
        if min_gain and gain < min_gain:
            continue
        takes_lesser_piece = gain > 0 and weights.value[mover] > gain + _POSITIONAL_MARGIN
        loses_material = takes_lesser_piece and attacked(tables, position, target, 1 - position.side)
        if min_gain and loses_material:
            continue
        if move == best_move:
            priority = _BEST_MOVE_PRIORITY
        elif gain > 0 and not loses_material:  # The greatest victim comes first, taken by the least piece.
            priority = _CAPTURE_PRIORITY + 16 * gain - weights.value[mover] // 16
        elif move == state.killers[level]:
            priority = _KILLER_PRIORITY
        else:
            priority = gain if gain else state.history[mover, target]
        moves[first + kept] = move
        priorities[first + kept] = priority
        kept += 1
    return kept


@bare_kernel
def _enter_node(
    tables: Record,
    endings: Record,
    weights: Record,
    state: Record,
    position: Record,
    moves: np.ndarray,
    priorities: np.ndarray,
    level: int,
) -> int:
    """Return a position's score if that needs no search. Otherwise list its moves, and return _UNKNOWN."""
    state.nodes += 1
    depth = state.depth[level]
    key_index = state.root_index + level
    if depth < 0 and attacked(tables, position, wide(position.kings[1 - position.side]), wide(position.side)):
        return INFINITE  # The capture that led here was illegal.

    state.keys[key_index] = position_key(tables, endings, position) if depth > 0 or position.clock >= 4 else 0
    # One repetition counts as a draw, because what can be repeated once can be repeated again.
    for earlier in range(key_index - 4, max(key_index - position.clock, 0) - 1, -2):
        if endings.repeats and state.keys[earlier] == state.keys[key_index]:
            return 0
    if position.clock == 0 and nobody_can_win(tables, endings, position):
        return 0
    if level == MAX_LEVELS - 1:
        return material(tables, weights, position)

    is_in_check = in_check(tables, position)
    clock_has_run_out = 0 < endings.clock_limit <= position.clock
    best_score = wide(-INFINITE)
    min_gain = wide(0)
    if depth <= 0 and not is_in_check and not clock_has_run_out:
        # In quiescence, the side to move may settle for the position's own score.
        # Mobility is slow to count. If the score is far outside the window, the root's mobility will do.
        material_score = material(tables, weights, position)
        root_mobility = state.root_mobility if position.side == state.root_side else -state.root_mobility
        best_score = material_score + root_mobility
        if state.alpha[level] - _POSITIONAL_MARGIN < best_score < state.beta[level] + _POSITIONAL_MARGIN:
            best_score = material_score + mobility(tables, weights, position)
        if best_score >= state.beta[level] or depth <= -_MAX_QUIESCENCE_PLIES:
            return best_score
        min_gain = max(1, state.alpha[level] - best_score - _POSITIONAL_MARGIN)
        state.alpha[level] = max(state.alpha[level], best_score)

    state.first_move[level] = state.first_move[level - 1] + state.moves_left[level - 1]
    count = _list_captures(tables, position, moves, state.first_move[level]) if min_gain else -1
    if count < 0:
        count = generate(tables, position, moves[state.first_move[level] :])
        if count == 0:
            result = -1 if is_in_check else endings.stalemate
            return result * (MATE - level)
    if clock_has_run_out:
        return 0
    state.best_score[level] = best_score
    kept = _prioritise(tables, weights, state, position, moves, priorities, level, count, min_gain)
    state.moves_left[level] = kept
    return _UNKNOWN if kept else best_score


@bare_kernel
def _pop_next_move(state: Record, moves: np.ndarray, priorities: np.ndarray, level: int) -> int:
    """Remove the move of the highest priority from a level's list, and return it."""
    state.moves_left[level] -= 1
    top = state.first_move[level]
    last = state.first_move[level] + state.moves_left[level]
    for index in range(top + 1, last + 1):
        if priorities[index] > priorities[top]:
            top = index
    state.current_move[level] = moves[top]
    moves[top] = moves[last]
    priorities[top] = priorities[last]
    return state.current_move[level]


@bare_kernel
def _remember_good_move(state: Record, position: Record, level: int) -> None:
    """Note that the level's current move raised alpha, so that it is tried early next time."""
    move = state.current_move[level]
    depth = state.depth[level]
    mover = position.board[origin_of(move)]
    target = target_of(move)
    state.best_moves[_best_move_slot(state, level)] = move
    if state.alpha[level] >= state.beta[level] and position.board[target] == EMPTY:
        state.killers[level] = move
        state.history[mover, target] = min(
            state.history[mover, target] + depth * depth, _MAX_HISTORY_PRIORITY
        )


@bare_kernel
def _score_root_move(
    tables: Record,
    endings: Record,
    weights: Record,
    state: Record,
    stack: np.ndarray,
    moves: np.ndarray,
    priorities: np.ndarray,
    move: int,
) -> int:
    """Return a root move's score within level 0's window and depth, or _UNKNOWN if the nodes run out."""
    level = wide(0)
    while state.nodes < state.node_limit:
        # Go down by one move.
        stack[level + 1] = stack[level]
        play(tables, stack[level + 1], move)
        state.alpha[level + 1] = -state.beta[level]
        state.beta[level + 1] = -state.alpha[level]
        state.depth[level + 1] = state.depth[level] - 1
        level += 1
        score = _enter_node(tables, endings, weights, state, stack[level], moves, priorities, level)
        # Pass the score up, through every level that it finishes.
        while score != _UNKNOWN:
            level -= 1
            score = -score
            if level == 0:
                return score
            state.best_score[level] = max(state.best_score[level], score)
            if score > state.alpha[level]:
                state.alpha[level] = score
                if state.depth[level] > 0:
                    _remember_good_move(state, stack[level], level)
            is_finished = state.alpha[level] >= state.beta[level] or state.moves_left[level] == 0
            score = state.best_score[level] if is_finished else _UNKNOWN
        move = _pop_next_move(state, moves, priorities, level)
    return _UNKNOWN


@bare_kernel
def _insert_root_move(state: Record, sorted_count: int, move: int, score: int) -> None:
    """Insert a move among the root moves that are scored so far, which are sorted with the best first."""
    index = sorted_count
    while index and state.root_scores[index - 1] < score:
        state.root_moves[index] = state.root_moves[index - 1]
        state.root_scores[index] = state.root_scores[index - 1]
        index -= 1
    state.root_moves[index] = move
    state.root_scores[index] = score


@bare_kernel
def search(
    boxed_tables: np.ndarray,
    boxed_endings: np.ndarray,
    boxed_weights: np.ndarray,
    boxed_state: np.ndarray,
    stack: np.ndarray,
    moves: np.ndarray,
    priorities: np.ndarray,
    recent: np.ndarray,
    root_moves: np.ndarray,
    scores: np.ndarray,
    nodes: int,
    lines: int,
    margin: int,
) -> int:
    """Sort `root_moves` with the best first, write their `scores`, and return the depth that decided.

    `recent` holds the positions that could recur, and its last one is the root. The first `lines` scores are
    exact if they are within `margin` of the best. Depth 1 is always searched in full, even past `nodes`.
    """
    tables = boxed_tables[0]
    endings = boxed_endings[0]
    weights = boxed_weights[0]
    state = boxed_state[0]
    for index in range(len(recent)):
        state.keys[index] = position_key(tables, endings, recent[index])
    stack[0] = recent[len(recent) - 1]
    state.nodes = 0
    state.root_index = len(recent) - 1
    state.root_side = stack[0].side
    state.root_mobility = mobility(tables, weights, stack[0])

    for depth in range(1, MAX_LEVELS // 2):
        state.node_limit = nodes if depth > 1 else _NO_NODE_LIMIT
        state.depth[0] = depth
        state.beta[0] = INFINITE
        scored = wide(0)
        while scored < len(root_moves):
            alpha = state.root_scores[0] - margin - 1 if scored else -INFINITE
            if scored >= lines:
                alpha = max(alpha, state.root_scores[lines - 1])
            state.alpha[0] = alpha
            move = wide(root_moves[scored])
            score = _score_root_move(tables, endings, weights, state, stack, moves, priorities, move)
            if score == _UNKNOWN:
                break
            _insert_root_move(state, scored, move, score if score > alpha else -INFINITE)
            scored += 1
        # An unfinished pass began with the best move so far. It can name a better one, but not rank the rest.
        is_unfinished = scored < len(root_moves)
        if scored == 0 or (is_unfinished and lines > 1):
            return depth - 1
        for index in range(scored):
            root_moves[index] = state.root_moves[index]
            scores[index] = state.root_scores[index]
        if is_unfinished or len(root_moves) == 1 or MATE - abs(scores[0]) <= depth:
            break
    return state.depth[0]
