"""The false memories that make a near-miss a legal move, and a sentence that names them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from daydream.game.games import Game, GeneratorGame
from daydream.game.rules import Backend, Rules
from daydream.near_misses.phrases import a


class FalseMemory(NamedTuple):
    square: int
    symbol: str  # what the dreamer believes is there, as in `Game.board`


def imagined(game: Game, board: str) -> Game:
    """`board`, with the game's own side to move, castling rights and en passant square."""
    return GeneratorGame(game.rules, f"{game.rules.grid.placement(board)} {game.fen.split(maxsplit=1)[1]}")


def legal_as_believed(game: Game, board: str) -> list[str] | None:
    """None where the engine serves the rule set: a believed board may lack a king, which it cannot take."""
    if game.rules.backend is Backend.ENGINE:
        return None
    return game.legal if board == game.board else imagined(game, board).legal


def false_memories(game: Game, attempt: str, belief: str) -> list[FalseMemory]:
    """Those that the attempt needs, and could not spare one of. None if it is illegal on the belief too."""
    move = game.rules.grid.parse(attempt)
    king = game.rules.letter("king").upper() if game.white_to_move else game.rules.letter("king")

    def allows(squares: Collection[int]) -> bool:
        board = "".join(
            belief[square] if square in squares else real for square, real in enumerate(game.board)
        )
        # Half of a misplaced king, which leaves none or two, would explain away any check.
        whole = not king or board.count(king) in (1, belief.count(king))
        return whole and attempt in (legal_as_believed(game, board) or ())

    wrong = {square for square, real in enumerate(game.board) if belief[square] != real}
    if move is None or not allows(wrong):
        return []
    ends = wrong & {move.origin, move.target}
    needed = ends if allows(ends) else wrong  # they nearly always are enough, which spares the search
    while spare := [square for square in sorted(needed) if allows(needed - {square})]:
        for square in spare:
            if allows(needed - {square}):
                needed = needed - {square}
    in_order = sorted(needed, key=lambda square: (square != move.origin, square != move.target, square))
    return [FalseMemory(square, belief[square]) for square in in_order]


def in_words(
    rules: Rules,
    boards: Sequence[str],
    memories: Sequence[FalseMemory],
    edited: Collection[int] = (),
    white_first: bool = True,
) -> str:
    """`boards` are the game's real ones, up to the present."""
    if (
        len(memories) == 2
        and _one_move(boards, *memories)
        and not {each.square for each in memories} & {*edited}
    ):
        reached = rules.grid.name(memories[1].square)
        return f"it {_clause(rules, boards, memories[0], False, white_first)} for {reached}"
    clauses = (_clause(rules, boards, memory, memory.square in edited, white_first) for memory in memories)
    return "it " + ", and ".join(clauses)


def _one_move(boards: Sequence[str], left: FalseMemory, reached: FalseMemory) -> bool:
    """Whether the remembered piece went to the square that is thought empty, and stands there still."""
    before = "".join(board[left.square] for board in boards).rfind(left.symbol)
    came = len("".join(board[reached.square] for board in boards).rstrip(left.symbol))
    return left.symbol.isalpha() and reached.symbol == "." and 0 < before + 1 == came < len(boards)


def _clause(rules: Rules, boards: Sequence[str], memory: FalseMemory, edited: bool, white_first: bool) -> str:
    held = "".join(board[memory.square] for board in boards)  # by ply
    empty = memory.symbol == "."
    symbol = held[-1] if empty else memory.symbol
    name = rules.pieces[symbol.lower()].name
    if not empty and symbol.swapcase() == held[-1]:
        name = f"{'white' if symbol.isupper() else 'black'} {name}"
    piece = f"{name} on {rules.grid.name(memory.square)}"
    if edited:
        return f"was made to forget the {piece}" if empty else f"was made to see {a(piece)}"
    if memory.symbol not in held:
        return f"overlooks the {piece}" if empty else f"imagines {a(piece)}"
    if empty:
        return f"forgets the {piece}, which came {_ago(len(held) - len(held.rstrip(symbol)))}"
    last = held.rindex(symbol)
    # A piece that goes on the other side's move was taken.
    white_moved = (last % 2 == 0) == white_first
    fate = "left" if white_moved == symbol.isupper() else "was taken"
    return f"remembers the {piece}, which {fate} {_ago(len(held) - 1 - last)}"


def _ago(plies: int) -> str:
    return f"{plies} {'ply' if plies == 1 else 'plies'} ago"
