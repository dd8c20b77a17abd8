"""Finding pieces that start badly: with no defender, or shut in for good.

Nothing here knows how a piece moves. It sets up positions and asks for their legal moves, so it works for any
rule set.
"""

from typing import NamedTuple

from daydream.balance.piece_moves import choose_capturable_letter
from daydream.game.engine.uci import Engine
from daydream.game.games import Game, new_game
from daydream.game.notation import Move
from daydream.game.rules import Rules
from daydream.util.seeds import stream

# Stuck pieces are looked for in this many random games, each of at most this many plies.
TRIAL_GAMES = 20
_MAX_TRIAL_PLIES = 200
# In those games, this share of the moves is made by a piece that stands close to a stuck one.
_CLEARING_MOVE_SHARE = 0.5


class UndefendedPiece(NamedTuple):
    """A piece that its own side could not avenge, if it were captured where it starts."""

    square: int
    # The one or two moves in a row by which the other side captures it. It is empty if more are needed.
    attack: list[str]
    # Whether it has such an attack or is a pawn in the front line. Chess's rooks are not exposed.
    is_exposed: bool


class StartingPieces:
    """The pieces of both sides in a rule set's start position."""

    def __init__(self, rules: Rules, engine: Engine) -> None:
        self._rules = rules
        self._engine = engine
        self._start = new_game(rules, engine)
        self._board = self._start.board
        self._occupied_squares = [square for square, symbol in enumerate(self._board) if symbol.isalpha()]
        self._pawn_letter = rules.letter("pawn") or "p"
        self._king_letter = rules.letter("king") or "k"

    def describe_piece(self, square: int) -> str:
        """Name the piece that starts on a square, as in "White's pawn on i2"."""
        side = "White" if self._is_white(square) else "Black"
        piece = self._rules.pieces[self._board[square].lower()]
        return f"{side}'s {piece.name} on {self._rules.grid.name(square)}"

    def find_undefended(self) -> list[UndefendedPiece]:
        """Return the pieces, other than kings, on whose square their own side could not recapture."""
        squares = self._undefended_squares()
        if not squares:
            return []
        white_attacks = self._quickest_attacks(by_white=True)
        black_attacks = self._quickest_attacks(by_white=False)
        pieces = []
        for square in squares:
            enemy_attacks = black_attacks if self._is_white(square) else white_attacks
            attack = enemy_attacks.get(square, [])
            is_exposed = bool(attack) or self._is_front_line_pawn(square)
            pieces.append(UndefendedPiece(square, attack, is_exposed))
        return pieces

    def find_stuck(self) -> list[int]:
        """Return the squares of the pieces that never get a legal move, in games that try to clear their way.

        To have no move in the start position is no fault, since six of a side's pieces in chess have none.
        """
        random = stream(0, "stuck pieces")
        stuck = set(self._occupied_squares)
        sides_that_had_a_turn = set()  # True stands for White
        for _ in range(TRIAL_GAMES):
            game = self._start.copy()
            while stuck and len(game.moves) < _MAX_TRIAL_PLIES and not game.outcome():
                sides_that_had_a_turn.add(game.white_to_move)
                moves = self._legal_moves_by_uci(game)
                origins = {move.origin for move in moves.values()}
                stuck -= {square for square in origins if game.board[square] == self._board[square]}
                candidates = game.legal
                if stuck and moves and random.random() < _CLEARING_MOVE_SHARE:
                    stuck_square = int(random.choice(sorted(stuck)))
                    candidates = self._moves_from_nearest(moves, stuck_square)
                game.push(candidates[random.integers(len(candidates))])
        return sorted(square for square in stuck if self._is_white(square) in sides_that_had_a_turn)

    def _undefended_squares(self) -> list[int]:
        """Put an enemy piece in place of each piece in turn, and see whether it can be captured.

        The list is empty where the question makes no sense: if White starts in check, and if a capture
        destroys the piece that makes it, as in atomic chess.
        """
        if self._start.in_check:
            return []
        intruder_letter = choose_capturable_letter(self._rules, self._rules.pieces)
        undefended = []
        for square in self._occupied_squares:
            if self._board[square].lower() == self._king_letter:
                continue
            is_white = self._is_white(square)
            intruder = intruder_letter if is_white else intruder_letter.upper()
            board = self._board[:square] + intruder + self._board[square + 1 :]
            game = self._set_up(board, white_to_move=is_white)
            # If there is no legal move, the loss of this piece has ended the game. It is as good as a king.
            if not game.legal:
                continue
            moves = self._legal_moves_by_uci(game)
            recaptures = [uci for uci, move in moves.items() if move.target == square]
            if not recaptures:
                undefended.append(square)
                continue
            game.push(recaptures[0])
            capturer_survives = game.board[square].isalpha()
            if not capturer_survives:
                return []
        return undefended

    def _quickest_attacks(self, by_white: bool) -> dict[int, list[str]]:
        """Map each square to a move by which a side reaches it, or else to two moves in a row that do."""
        start = self._set_up(self._board, white_to_move=by_white)
        attacks = {move.target: [uci] for uci, move in self._legal_moves_by_uci(start).items()}
        for first_uci in start.legal:
            after_first = start.copy().extend([first_uci])
            # The other side can stand still only if the game goes on, and it is not in check.
            if not after_first.legal or after_first.in_check:
                continue
            same_side_again = self._set_up(after_first.board, white_to_move=by_white)
            for second_uci, move in self._legal_moves_by_uci(same_side_again).items():
                attacks.setdefault(move.target, [first_uci, second_uci])
        return attacks

    def _is_white(self, square: int) -> bool:
        return self._board[square].isupper()

    def _is_front_line_pawn(self, square: int) -> bool:
        """Tell whether the square holds a pawn that has an empty square in front of it."""
        if self._board[square].lower() != self._pawn_letter:
            return False
        files = self._rules.grid.files
        ahead = square + files if self._is_white(square) else square - files
        return 0 <= ahead < len(self._board) and self._board[ahead] == "."

    def _moves_from_nearest(self, moves: dict[str, Move], square: int) -> list[str]:
        """Return those of `moves` whose origin is the fewest steps along ranks and files from a square."""
        distances = {}
        for uci, move in moves.items():
            right, up = self._rules.grid.offset(square, move.origin)
            distances[uci] = abs(right) + abs(up)
        min_distance = min(distances.values())
        return [uci for uci, distance in distances.items() if distance == min_distance]

    def _set_up(self, board: str, white_to_move: bool) -> Game:
        """Start a game from a board, with no castling rights and no en passant square."""
        side = "w" if white_to_move else "b"
        counters = self._start.fen.split()[4:]
        fen = " ".join([self._rules.grid.placement(board), side, "-", "-", *counters])
        return new_game(self._rules, self._engine, fen)

    def _legal_moves_by_uci(self, game: Game) -> dict[str, Move]:
        """Parse the legal moves. Any that does not go from one square to another is left out."""
        parsed = {uci: self._rules.grid.parse(uci) for uci in game.legal}
        return {uci: move for uci, move in parsed.items() if move}
