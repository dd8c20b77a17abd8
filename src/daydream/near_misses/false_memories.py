"""Finds the false memories behind a near-miss, and names them in a sentence.

A dreamer's *belief* is the board as the dreamer holds it to be, in the form of `Game.board`. A *false memory*
is one square on which the belief differs from the real board.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from daydream.game.games import Game, GeneratorGame
from daydream.game.rules import Backend, Rules
from daydream.near_misses.faults import with_article
from daydream.near_misses.position import EMPTY_SQUARE, own_symbol


class FalseMemory(NamedTuple):
    """A square about which the dreamer is wrong."""

    square: int
    symbol: str  # What the dreamer believes is there, as in `Game.board`.


def game_on_believed_board(game: Game, board: str) -> Game:
    """Return a game on another board, with the real game's side to move, castling rights and en passant."""
    other_fen_fields = game.fen.split(maxsplit=1)[1]
    return GeneratorGame(game.rules, f"{game.rules.grid.placement(board)} {other_fen_fields}")


def legal_as_believed(game: Game, board: str) -> list[str] | None:
    """Return the moves that would be legal if the believed `board` were the real one.

    Return None if only the engine knows the rule set's moves. A believed board may lack a king, and the
    engine cannot be given such a position.
    """
    if game.rules.backend is Backend.ENGINE:
        return None
    return game.legal if board == game.board else game_on_believed_board(game, board).legal


def find_false_memories(game: Game, attempt: str, belief: str) -> list[FalseMemory]:
    """Return false memories that together make an attempt legal, and of which none can be left out.

    The attempt's origin comes first, and then its target. The list is empty if the attempt is illegal on the
    believed board too.
    """
    move = game.rules.grid.parse(attempt)
    king = own_symbol(game, game.rules.letter("king"))

    def is_legal_believing(squares: set[int]) -> bool:
        """Return whether the attempt is legal if only these squares are as the dreamer believes."""
        board = "".join(
            belief[square] if square in squares else real for square, real in enumerate(game.board)
        )
        # A misplaced king is two false memories. Either alone leaves no king or two, which excuses any check.
        if king and board.count(king) not in (1, belief.count(king)):
            return False
        return attempt in (legal_as_believed(game, board) or ())

    wrong_squares = {square for square, real in enumerate(game.board) if belief[square] != real}
    if move is None or not is_legal_believing(wrong_squares):
        return []

    # The move's own two squares are nearly always enough, and starting from them saves most of the search.
    wrong_ends = wrong_squares & {move.origin, move.target}
    needed = wrong_ends if is_legal_believing(wrong_ends) else wrong_squares
    while True:
        removable = [square for square in sorted(needed) if is_legal_believing(needed - {square})]
        if not removable:
            break
        for square in removable:
            # Once one square has been removed, the next may have become necessary.
            if is_legal_believing(needed - {square}):
                needed = needed - {square}

    in_order = sorted(needed, key=lambda square: (square != move.origin, square != move.target, square))
    return [FalseMemory(square, belief[square]) for square in in_order]


def describe_false_memories(
    rules: Rules,
    boards: Sequence[str],
    memories: Sequence[FalseMemory],
    edited: Collection[int],
    white_moved_first: bool,
) -> str:
    """Name false memories in a clause, such as "it remembers the knight on f3, which left 4 plies ago".

    `boards` are the game's real boards, from its first position to the current one. `edited` holds the
    squares whose belief the user set.
    """
    any_edited = any(memory.square in edited for memory in memories)
    if len(memories) == 2 and not any_edited and _is_one_forgotten_move(boards, *memories):
        origin, target = memories
        remembered = _describe_memory(rules, boards, origin, white_moved_first)
        return f"it {remembered} for {rules.grid.name(target.square)}"

    clauses = []
    for memory in memories:
        if memory.square in edited:
            clauses.append(_describe_edit(rules, boards[-1], memory))
        else:
            clauses.append(_describe_memory(rules, boards, memory, white_moved_first))
    return "it " + ", and ".join(clauses)


def _is_one_forgotten_move(boards: Sequence[str], origin: FalseMemory, target: FalseMemory) -> bool:
    """Return whether the piece remembered on `origin` went to `target`, and stands there unnoticed."""
    piece = origin.symbol
    if not piece.isalpha() or target.symbol != EMPTY_SQUARE:
        return False
    first_ply_off_origin = _square_history(boards, origin.square).rfind(piece) + 1  # 0 if it never was there.
    first_ply_on_target = len(_square_history(boards, target.square).rstrip(piece))
    return first_ply_off_origin == first_ply_on_target and 0 < first_ply_on_target < len(boards)


def _describe_edit(rules: Rules, board: str, memory: FalseMemory) -> str:
    piece = _name_piece(rules, board, memory)
    if memory.symbol == EMPTY_SQUARE:
        return f"was made to forget the {piece}"
    return f"was made to see {with_article(piece)}"


def _describe_memory(
    rules: Rules, boards: Sequence[str], memory: FalseMemory, white_moved_first: bool
) -> str:
    """Describe a false memory, and say when it was last true."""
    history = _square_history(boards, memory.square)
    piece = _name_piece(rules, boards[-1], memory)
    was_ever_true = memory.symbol in history
    if memory.symbol == EMPTY_SQUARE:
        if not was_ever_true:
            return f"overlooks the {piece}"
        plies_on_square = len(history) - len(history.rstrip(history[-1]))
        return f"forgets the {piece}, which came {_plies_ago(plies_on_square)}"

    if not was_ever_true:
        return f"imagines {with_article(piece)}"
    last_true_ply = history.rindex(memory.symbol)
    white_moved_next = (last_true_ply % 2 == 0) == white_moved_first
    # A piece that disappears on the other side's move was captured.
    fate = "left" if white_moved_next == memory.symbol.isupper() else "was taken"
    return f"remembers the {piece}, which {fate} {_plies_ago(len(history) - 1 - last_true_ply)}"


def _name_piece(rules: Rules, board: str, memory: FalseMemory) -> str:
    """Name the believed piece, or the real one if the square is believed to be empty: "knight on f3"."""
    real = board[memory.square]
    symbol = real if memory.symbol == EMPTY_SQUARE else memory.symbol
    name = rules.pieces[symbol.lower()].name
    if symbol.swapcase() == real:  # The two pieces differ only in colour.
        colour = "white" if symbol.isupper() else "black"
        name = f"{colour} {name}"
    return f"{name} on {rules.grid.name(memory.square)}"


def _square_history(boards: Sequence[str], square: int) -> str:
    """Return the symbol that a square held at each ply."""
    return "".join(board[square] for board in boards)


def _plies_ago(plies: int) -> str:
    return "1 ply ago" if plies == 1 else f"{plies} plies ago"
