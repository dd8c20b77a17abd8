"""How a rule set's pieces really move, and where the two sides' rules differ.

Nothing here reads a piece's definition. Each piece is set on each square of an empty board and asked for its
legal moves, so the answers hold even where an option does not do what its author meant.

A piece type has a lower-case *letter*. Its *symbol* on a board is in capitals for White, as in a FEN.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.notation import Grid, Move, read_placement
from daydream.game.rules import BLACK, WHITE, Rules

# Options whose names begin so are compared by the moves that they allow, and not by their text.
_OPTIONS_SHOWN_BY_MOVES = ("promotion", "doubleStep", "mobilityRegion")

# It maps a square to the square that plays the same part for the other side.
BoardFlip = Callable[[int], int]


class MoveSurvey:
    """The moves of every piece of a rule set, from every square of an otherwise empty board."""

    def __init__(self, rules: Rules, engine: Engine | None = None) -> None:
        self.rules = rules
        self.grid = rules.grid
        _, self.start_board = read_placement(rules.start_fen)
        # These are the piece types that an option declares, or that stand on the board at the start.
        self.letters = [
            letter
            for letter, piece in rules.pieces.items()
            if piece.option or letter in self.start_board.lower()
        ]
        self.pawn_letter = rules.letter("pawn") or "p"
        self._king_letter = rules.letter("king") or "k"
        self._engine = engine

        # Under some goals a side with no king has already lost, and has no moves to show. The board then gets
        # two kings in its corners. This maps their squares to their symbols.
        self._corner_kings: dict[int, str] = {}
        middle_square = self.grid.squares // 2
        if not any(self._moves_from(letter.upper(), middle_square) for letter in self.letters):
            self._corner_kings = {0: self._king_letter.upper(), _mirror(self.grid, 0): self._king_letter}

    @cached_property
    def moves_by_symbol(self) -> dict[str, set[Move]]:
        """Every move that each piece can make without capturing."""
        moves_by_symbol: dict[str, set[Move]] = {}
        for letter in self.letters:
            for symbol in (letter.upper(), letter):
                moves_by_symbol[symbol] = set()
                for origin in range(self.grid.squares):
                    moves_by_symbol[symbol].update(self._moves_from(symbol, origin))
        return moves_by_symbol

    def kings_beside(self, symbol: str) -> dict[int, str]:
        """Return the kings that stand on the board while this piece is surveyed, by square. Often none do."""
        return {square: king for square, king in self._corner_kings.items() if king != symbol}

    def capture_targets(self, symbol: str, origin: int) -> set[int]:
        """Return the squares on which this piece, standing on `origin`, could capture a lone enemy piece."""
        enemy_letter = choose_capturable_letter(self.rules, self.letters)
        enemy = enemy_letter if symbol.isupper() else enemy_letter.upper()
        targets = set()
        for square in range(self.grid.squares):
            if square == origin or square in self._corner_kings:
                continue
            moves = self._moves_from(symbol, origin, other_pieces={square: enemy})
            if any(move.target == square for move in moves):
                targets.add(square)
        return targets

    def promotion_zone(self, colour: int) -> set[int]:
        """Return the squares on which a side's pawns can promote."""
        return {move.target for move in self._pawn_moves(colour) if move.promotion}

    def promotion_letters(self, colour: int) -> list[str]:
        """Return the letters of the pieces that a side's pawns can promote to."""
        return sorted({move.promotion for move in self._pawn_moves(colour) if move.promotion})

    def double_step_zone(self, colour: int) -> set[int]:
        """Return the squares from which a side's pawns can advance by two ranks."""
        one_rank_ahead = self.grid.files if colour == WHITE else -self.grid.files
        moves = self._pawn_moves(colour)
        return {move.origin for move in moves if move.target == move.origin + 2 * one_rank_ahead}

    def _pawn_moves(self, colour: int) -> set[Move]:
        symbol = self.pawn_letter.upper() if colour == WHITE else self.pawn_letter
        return self.moves_by_symbol.get(symbol, set())

    def _moves_from(self, symbol: str, origin: int, other_pieces: dict[int, str] | None = None) -> list[Move]:
        """Set a piece on `origin`, give its side the move, and return the piece's legal moves."""
        pieces = self.kings_beside(symbol) | (other_pieces or {}) | {origin: symbol}
        board = "".join(pieces.get(square, ".") for square in range(self.grid.squares))
        side = "w" if symbol.isupper() else "b"
        game = new_game(self.rules, self._engine, f"{self.grid.placement(board)} {side} - - 0 1")
        moves = map(self.grid.parse, game.legal)
        return [move for move in moves if move and move.origin == origin]


def choose_capturable_letter(rules: Rules, letters: Iterable[str]) -> str:
    """Choose among `letters` a piece to set on a square, in order to see whether it can be captured there.

    A pawn cannot stand everywhere and a king cannot be captured, so any other piece comes before those.
    """
    pawn = rules.letter("pawn") or "p"
    king = rules.letter("king") or "k"
    return next((letter for letter in letters if letter not in (pawn, king)), pawn)


def describe_squares(grid: Grid, squares: set[int]) -> str:
    """Name some squares briefly, as in "ranks 2, 3", "rank 8 and e7" or "empty"."""
    squares_on_rank = Counter(square // grid.files for square in squares)
    whole_ranks = [rank for rank in range(grid.ranks) if squares_on_rank[rank] == grid.files]
    other_squares = [square for square in sorted(squares) if square // grid.files not in whole_ranks]
    parts = []
    if whole_ranks:
        noun = "rank" if len(whole_ranks) == 1 else "ranks"
        numbers = ", ".join(str(rank + 1) for rank in whole_ranks)
        parts.append(f"{noun} {numbers}")
    if other_squares:
        parts.append(", ".join(map(grid.name, other_squares)))
    return " and ".join(parts) or "empty"


def find_asymmetries(survey: MoveSurvey) -> list[str]:
    """Return a sentence for each way in which Black's game is not White's.

    Black's side of the board may be White's in a mirror, as in chess, or White's turned round. The view
    that leaves fewer differences is the one that is reported.
    """
    if_mirrored = _asymmetries_under(survey, partial(_mirror, survey.grid))
    if_rotated = _asymmetries_under(survey, partial(_rotate, survey.grid))
    return min(if_mirrored, if_rotated, key=len)


def _mirror(grid: Grid, square: int) -> int:
    """Reflect a square from top to bottom, so that a1 becomes a8 in chess."""
    rank, file = divmod(square, grid.files)
    return (grid.ranks - 1 - rank) * grid.files + file


def _rotate(grid: Grid, square: int) -> int:
    """Turn a square half-way round the centre, so that a1 becomes h8 in chess."""
    return grid.squares - 1 - square


def _asymmetries_under(survey: MoveSurvey, flip: BoardFlip) -> list[str]:
    sentences = _zone_asymmetries(survey, flip)
    for letter in survey.letters:
        # Zones that differ make the pawns' moves differ too, which is not worth a second warning.
        if letter == survey.pawn_letter and sentences:
            continue
        white_moves = survey.moves_by_symbol[letter.upper()]
        flipped = {Move(flip(move.origin), flip(move.target), move.promotion) for move in white_moves}
        if flipped != survey.moves_by_symbol[letter]:
            sentences.append(f"The two sides' moves differ for the {survey.rules.pieces[letter].name}.")
    return sentences + _start_asymmetries(survey, flip) + _option_asymmetries(survey.rules, flip)


def _zone_asymmetries(survey: MoveSurvey, flip: BoardFlip) -> list[str]:
    sentences = []
    for name, zone_of in (("promotion", survey.promotion_zone), ("double-step", survey.double_step_zone)):
        white_zone = zone_of(WHITE)
        black_zone = zone_of(BLACK)
        if set(map(flip, white_zone)) != black_zone:
            sentences.append(
                f"The {name} zones do not match: White's is {describe_squares(survey.grid, white_zone)} "
                f"and Black's is {describe_squares(survey.grid, black_zone)}."
            )
    return sentences


def _start_asymmetries(survey: MoveSurvey, flip: BoardFlip) -> list[str]:
    sentences = []
    board = survey.start_board
    if any(board[flip(square)] != symbol.swapcase() for square, symbol in enumerate(board)):
        sentences.append("The two armies do not start alike.")
    fen_fields = survey.rules.start_fen.split()
    castling_rights = fen_fields[2] if len(fen_fields) > 2 else ""
    if sorted(castling_rights) != sorted(castling_rights.swapcase()):
        sentences.append(f"The castling rights differ: {castling_rights}.")
    return sentences


def _option_asymmetries(rules: Rules, flip: BoardFlip) -> list[str]:
    """Compare each option that has a form for each side, such as flagRegionWhite and flagRegionBlack."""
    templates = {re.sub("White|Black", "{}", option) for option in rules.options}  # such as "flagRegion{}"
    sentences = []
    for template in sorted(templates):
        if "{}" not in template or template.startswith(_OPTIONS_SHOWN_BY_MOVES):
            continue
        white_option = template.format("White")
        black_option = template.format("Black")
        if template.endswith("Region{}"):
            region = template.format("")
            matches = set(map(flip, rules.region(region, WHITE))) == rules.region(region, BLACK)
        else:
            matches = rules.options.get(white_option) == rules.options.get(black_option)
        if not matches:
            sentences.append(f"{white_option} does not match {black_option}.")
    return sentences
