"""Finds why a move is illegal in a rule set whose moves only the engine knows.

The engine lists legal moves, and never says why a move is missing from the list. So the reason is found by
experiment: the engine is asked whether it allows the move on simpler boards, and with rules switched off.
"""

import math
import re

from daydream.game.engine.pool import NO_VARIANT_ENDINGS, OptionOverrides, shared_engine, without_check_counts
from daydream.game.games import Game
from daydream.game.notation import Move, read_placement
from daydream.near_misses.faults import Fault, describe_piece, king_in_check_fault, with_article
from daydream.near_misses.position import (
    EMPTY_SQUARE,
    WALL,
    board_after,
    is_pawn_move_to_en_passant_square,
    own_symbol,
)

# Each of these sets of engine options switches one rule off.
_CAPTURES_OPTIONAL: OptionOverrides = (("mustCapture", "false"),)
_KING_MAY_BE_LOST: OptionOverrides = (
    ("extinctionPseudoRoyal", "false"),
    ("dupleCheck", "false"),
)  # As in atomic.
_CHECKS_ALLOWED: OptionOverrides = (("checking", "true"),)
_KINGS_MAY_FACE: OptionOverrides = (("flyingGeneral", "false"),)
_KING_MAY_FLEE_CHECK: OptionOverrides = (("makpongRule", "false"),)
# All that is left under these options is how the pieces move, and that a king may not be left in check.
_BASIC_RULES: OptionOverrides = (
    *NO_VARIANT_ENDINGS,
    *_CAPTURES_OPTIONAL,
    *_KING_MAY_BE_LOST,
    *_CHECKS_ALLOWED,
    *_KINGS_MAY_FACE,
    *_KING_MAY_FLEE_CHECK,
)

# In Betza's notation, the modifiers of a piece that hops over another: "mRcpR" (cannon), "gQ" (grasshopper).
_HOPPER_MODIFIER = re.compile("[pg]")


def find_engine_fault(game: Game, move: Move) -> Fault | None:
    """Return the first rule that a move breaks, or None if no experiment shows it.

    The move must start on one of the mover's pieces, and must not end on one.
    """
    experiments = _MoveExperiments(game, move)
    # Walls block as pieces do, but give no check. So only a fault in the route makes the move illegal here.
    suffixes = experiments.suffixes_on_test_board(WALL)
    if not suffixes:
        return experiments.route_fault()
    return experiments.promotion_fault(suffixes) or experiments.check_fault() or experiments.variant_fault()


class _MoveExperiments:
    """The questions that the engine is asked about one illegal move.

    A move's *suffix* is what follows its two squares in UCI: the letter of a promotion, or "" for none. A set
    of legal suffixes is empty if the piece cannot go from the origin to the target at all.
    """

    def __init__(self, game: Game, move: Move) -> None:
        self._game = game
        self._move = move
        self._rules = game.rules
        self._grid = game.rules.grid
        self._mover = describe_piece(game, move.origin)
        self._target_name = self._grid.name(move.target)
        self._king = own_symbol(game, game.rules.letter("king"))

        # The enemy piece that a test board offers for capture. It is a king only if there is no other kind.
        king_letter = game.rules.letter("king")
        victim_letter = next((letter for letter in game.rules.pieces if letter != king_letter), king_letter)
        self._victim = own_symbol(game, victim_letter).swapcase()

        right, up = self._grid.offset(move.origin, move.target)
        is_diagonal_step = abs(right) == abs(up) == 1
        is_target_empty = game.board[move.target] == EMPTY_SQUARE
        self._is_en_passant = (
            is_target_empty and is_diagonal_step and is_pawn_move_to_en_passant_square(game, move)
        )
        self._is_capture = not is_target_empty or self._is_en_passant

    def suffixes_on_test_board(self, filler: str, placed: dict[int, str] | None = None) -> set[str]:
        """Return the move's legal suffixes on a simplified board, under the basic rules.

        The moving piece stays, and the target holds an enemy piece if the move captures. Every other piece
        is replaced by `filler`. Last, the symbols in `placed` are put on their squares.
        """
        board = [EMPTY_SQUARE if symbol == EMPTY_SQUARE else filler for symbol in self._game.board]
        board[self._move.origin] = self._game.board[self._move.origin]
        board[self._move.target] = self._victim if self._is_capture else EMPTY_SQUARE
        for square, symbol in (placed or {}).items():
            board[square] = symbol
        engine = shared_engine(self._rules, _BASIC_RULES)
        return self._suffixes_among(engine.legal_moves(self._fen_of("".join(board))))

    def route_fault(self) -> Fault:
        """Say why the piece cannot reach the target, given that it cannot."""
        target = self._move.target
        pieces_between = self._occupied(self._squares_between())
        if fault := self._hopper_fault(len(pieces_between)):
            return fault

        if self.suffixes_on_test_board(EMPTY_SQUARE):
            # The move is possible on a cleared board. The blocker is the nearest piece that stops it alone.
            for square in self._occupied(self._squares_in_rectangle()):
                if not self.suffixes_on_test_board(EMPTY_SQUARE, {square: WALL}):
                    return self._blocked_by(square)
            return Fault("blocked", f"{self._mover} is blocked")

        # Some pieces, such as pawns, capture in one way and move in another. Try the other kind of move.
        other_occupant = EMPTY_SQUARE if self._is_capture else self._victim
        if not self.suffixes_on_test_board(EMPTY_SQUARE, {target: other_occupant}):
            return Fault("wrong_shape", f"{self._mover} has no move to {self._target_name}")
        if self._is_capture:
            return self._blocked_by(pieces_between[0] if pieces_between else target)
        return Fault("wrong_shape", f"{self._mover} has nothing to capture on {self._target_name}")

    def promotion_fault(self, test_board_suffixes: set[str]) -> Fault | None:
        """Test that the move promotes if it must, and only where and to what it may."""
        promotion = self._move.promotion
        # A limit on the number of promoted pieces shows only on the real board, so that board comes first.
        allowed = self._suffixes_among(self._game.legal) or test_board_suffixes
        if promotion in allowed:
            return None
        if not promotion:
            return Fault("promotion", f"{self._mover} must promote on {self._target_name}")
        if allowed == {""}:
            return Fault("promotion", f"{self._mover} cannot promote on {self._target_name}")
        new_piece = with_article(self._rules.pieces[promotion].name)
        return Fault("promotion", f"{self._mover} cannot become {new_piece}")

    def check_fault(self) -> Fault | None:
        """Test that the move does not leave the mover's king in an ordinary check."""
        if not self._has_king() or self._is_legal_under(_BASIC_RULES):
            return None
        # The FEN keeps the side to move, so that the engine lists the pieces that check the mover's king.
        fen = self._fen_of(board_after(self._game, self._move, self._is_en_passant))
        checkers = shared_engine(self._rules, _BASIC_RULES).position_info(fen).checkers
        if not checkers:
            return None
        king_square = self._game.board.index(self._king)
        return king_in_check_fault(self._game, self._move, king_square, self._grid.named(checkers[0]))

    def variant_fault(self) -> Fault | None:
        """Find the first of the variant's special rules without which the move would be legal."""
        if not self._game.legal:
            return None
        if not self._is_capture and self._is_legal_under(NO_VARIANT_ENDINGS + _CAPTURES_OPTIONAL):
            sentence = f"{self._mover} must wait: a capture is compulsory, such as {self._game.legal[0]}"
            return Fault("must_capture", sentence)
        if self._has_king() and self._is_legal_under(NO_VARIANT_ENDINGS + _KING_MAY_BE_LOST):
            return self._lost_king_fault()
        if self._is_legal_under(NO_VARIANT_ENDINGS + _CHECKS_ALLOWED):
            return Fault("gives_check", f"{self._mover} may not give check")
        if self._is_legal_under(NO_VARIANT_ENDINGS + _KINGS_MAY_FACE):
            return Fault("king_in_check", "the two kings would face each other")
        if self._is_legal_under(NO_VARIANT_ENDINGS + _KING_MAY_FLEE_CHECK):
            return Fault("king_in_check", f"{self._mover} may not run from a check")
        return None

    def _hopper_fault(self, pieces_between: int) -> Fault | None:
        """Test that a piece which must hop, as a xiangqi cannon does, has exactly one piece to hop over."""
        betza = self._rules.betza_by_piece.get(self._game.board[self._move.origin].lower(), "")
        line = self._squares_between()
        if not _HOPPER_MODIFIER.search(betza) or pieces_between == 1 or not line:
            return None
        # The obstacle goes just before the target, since a grasshopper must land right behind it.
        if not self.suffixes_on_test_board(EMPTY_SQUARE, {line[-1]: WALL}):
            return None
        if pieces_between:
            sentence = f"{self._mover} can hop over one piece, and {pieces_between} are in its way"
            return Fault("blocked", sentence)
        sentence = f"{self._mover} has nothing to hop over on its way to {self._target_name}"
        return Fault("wrong_shape", sentence)

    def _lost_king_fault(self) -> Fault:
        """Say whether the move blows up the mover's king at once, or leaves it open to capture."""
        engine = shared_engine(self._rules, NO_VARIANT_ENDINGS + _KING_MAY_BE_LOST)
        fen_after = engine.describe(without_check_counts(self._game.fen), [self._grid.uci(self._move)])[0]
        if self._king not in read_placement(fen_after)[1]:
            return Fault("explosion", f"the capture on {self._target_name} would blow up its own king")
        return king_in_check_fault(self._game, self._move, self._game.board.index(self._king), None)

    def _blocked_by(self, square: int) -> Fault:
        return Fault("blocked", f"{self._mover} is blocked by {describe_piece(self._game, square)}")

    def _has_king(self) -> bool:
        return bool(self._king) and self._king in self._game.board

    def _is_legal_under(self, changes: OptionOverrides) -> bool:
        """Return whether the move is legal in the real position, once the engine's options are changed."""
        legal = shared_engine(self._rules, changes).legal_moves(without_check_counts(self._game.fen))
        return self._move.promotion in self._suffixes_among(legal)

    def _suffixes_among(self, moves: list[str]) -> set[str]:
        """Return the suffixes of those UCI moves that have this move's origin and target."""
        squares = self._grid.name(self._move.origin) + self._target_name
        # For "a7a8" this matches "a7a8" and "a7a8q". For "a2a1" it does not match "a2a10".
        same_squares = re.compile(f"{squares}[a-z]?")
        return {move.removeprefix(squares) for move in moves if same_squares.fullmatch(move)}

    def _fen_of(self, board: str) -> str:
        """Return a FEN for another board, with the game's side to move and no castling or en passant."""
        side = "w" if self._game.white_to_move else "b"
        return f"{self._grid.placement(board)} {side} - - 0 1"

    def _occupied(self, squares: list[int]) -> list[int]:
        return [square for square in squares if self._game.board[square] != EMPTY_SQUARE]

    def _squares_between(self) -> list[int]:
        """Return the squares on the straight line from the origin to the target, without those two."""
        origin, target, _ = self._move
        step_count = math.gcd(*self._grid.offset(origin, target))
        step = (target - origin) // step_count
        return list(range(origin + step, target, step))

    def _squares_in_rectangle(self) -> list[int]:
        """Return the squares on which a blocker could stand, the nearest to the origin first.

        They fill the rectangle that has the origin and the target as opposite corners, without those two.
        """
        origin, target, _ = self._move
        right, up = self._grid.offset(origin, target)
        distances = {}
        for square in range(self._grid.squares):
            x, y = self._grid.offset(origin, square)
            is_inside = min(0, right) <= x <= max(0, right) and min(0, up) <= y <= max(0, up)
            if is_inside and square not in (origin, target):
                distances[square] = math.hypot(x, y)
        return sorted(distances, key=lambda square: distances[square])
