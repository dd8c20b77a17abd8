"""Pieces that start badly: with no defender, or shut in for good.

It knows no rule. It sets up positions and asks for their legal moves, so it serves any rule set.
"""

from typing import NamedTuple

from daydream.game.engine.uci import Engine
from daydream.game.games import Game, new_game
from daydream.game.notation import Move
from daydream.game.rules import Rules
from daydream.util.seeds import stream

TRIAL_GAMES = 20
TRIAL_PLIES = 200


class Loose(NamedTuple):
    """A piece that nothing defends."""

    square: int
    attack: list[str]  # the other side's moves that take it, if two in a row are enough
    exposed: bool  # false for the like of chess's rooks, which stand behind their own lines


class Army:
    def __init__(self, rules: Rules, engine: Engine) -> None:
        self._rules = rules
        self._engine = engine
        self._start = new_game(rules, engine)
        self._board = self._start.board
        self._squares = [square for square, symbol in enumerate(self._board) if symbol.isalpha()]
        self._pawn = rules.letter("pawn") or "p"
        self._king = rules.letter("king") or "k"

    def name(self, square: int) -> str:
        """Such as "White's pawn on i2"."""
        symbol = self._board[square]
        side = "White" if symbol.isupper() else "Black"
        return f"{side}'s {self._rules.pieces[symbol.lower()].name} on {self._rules.grid.name(square)}"

    def _set_up(self, board: str, white_to_move: bool) -> Game:
        counters = self._start.fen.split()[4:]
        fields = [self._rules.grid.placement(board), "w" if white_to_move else "b", "-", "-", *counters]
        return new_game(self._rules, self._engine, " ".join(fields))

    def _moves(self, game: Game) -> dict[str, Move]:
        return {text: move for text in game.legal if (move := self._rules.grid.parse(text))}

    def undefended(self) -> list[Loose]:
        """Empty where the question has no sense: in check, and where a capture destroys the capturer."""
        if self._start.in_check:
            return []
        # A pawn cannot stand everywhere, and a king cannot be taken.
        taker = next((own for own in self._rules.pieces if own not in (self._pawn, self._king)), self._pawn)
        squares = []
        for square in self._squares:
            white = self._board[square].isupper()
            if self._board[square].lower() == self._king:
                continue
            board = self._board[:square] + (taker if white else taker.upper()) + self._board[square + 1 :]
            game = self._set_up(board, white)
            recaptures = [text for text, move in self._moves(game).items() if move.target == square]
            if recaptures and not game.extend(recaptures[:1]).board[square].isalpha():
                return []
            # With no move at all, the loss of this piece has ended the game: it is as good as a king.
            if game.legal and not recaptures:
                squares.append(square)
        attacks = {white: self._attacks(white) if squares else {} for white in (True, False)}
        lines = [attacks[self._board[square].islower()].get(square, []) for square in squares]
        return [
            Loose(square, line, bool(line) or self._is_front_pawn(square))
            for square, line in zip(squares, lines, strict=True)
        ]

    def _attacks(self, white: bool) -> dict[int, list[str]]:
        """By square, how a side gets there in one move, or else in two with the other side standing still."""
        start = self._set_up(self._board, white)
        found = {move.target: [text] for text, move in self._moves(start).items()}
        for first in start.legal:
            after = start.copy().extend([first])
            if after.legal and not after.in_check:
                for second, move in self._moves(self._set_up(after.board, white)).items():
                    found.setdefault(move.target, [first, second])
        return found

    def _is_front_pawn(self, square: int) -> bool:
        symbol = self._board[square]
        ahead = square + self._rules.grid.files * (1 if symbol.isupper() else -1)
        return symbol.lower() == self._pawn and 0 <= ahead < len(self._board) and self._board[ahead] == "."

    def stuck(self) -> list[int]:
        """The pieces that never get a legal move in trial games which try to clear their way.

        To have no move at the start is no fault: six of chess's pieces have none.
        """
        random = stream(0, "stuck pieces")
        stuck = set(self._squares)
        had_a_turn = set()
        for _ in range(TRIAL_GAMES):
            game = self._start.copy()
            while stuck and len(game.moves) < TRIAL_PLIES and not game.outcome():
                moves = self._moves(game)
                had_a_turn.add(game.white_to_move)
                origins = {move.origin for move in moves.values()}
                stuck -= {square for square in origins if game.board[square] == self._board[square]}
                choices = game.legal
                if stuck and moves and random.random() < 0.5:
                    choices = self._nearest(moves, int(random.choice(sorted(stuck))))
                game.push(choices[random.integers(len(choices))])
        return sorted(square for square in stuck if self._board[square].isupper() in had_a_turn)

    def _nearest(self, moves: dict[str, Move], square: int) -> list[str]:
        """The moves of the pieces that stand closest to a square."""
        offset = self._rules.grid.offset
        distances = {text: sum(map(abs, offset(square, move.origin))) for text, move in moves.items()}
        least = min(distances.values())
        return [text for text, distance in distances.items() if distance == least]
