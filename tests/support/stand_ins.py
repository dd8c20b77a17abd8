"""Outside models whose faults are known exactly, because python-chess chooses their moves.

Some tests copy this file into a project of their own, so it imports nothing from the tests.
"""

import random
from functools import lru_cache

import chess


@lru_cache(maxsize=4096)
def board_after(moves):
    """Return the board after a tuple of moves in SAN or UCI. It is cached, so copy it before changing it."""
    if not moves:
        return chess.Board()
    board = board_after(moves[:-1]).copy(stack=False)
    board.push_san(moves[-1])
    return board


class Careless:
    """Answers with the text `wrong` at the rate `errors`, and otherwise with a random legal move.

    `spell(board, move)` writes the legal move. `games` collects every game that the model was asked about.
    """

    def __init__(self, errors=0.2, wrong="a1a1", spell=chess.Board.uci):
        self.errors = errors
        self.wrong = wrong
        self.spell = spell
        self.games = []

    def sample(self, moves, n, temperature, seed):
        self.games.append(moves)
        board = board_after(tuple(moves))
        rng = random.Random(seed)
        legal = list(board.legal_moves)
        return [
            self.wrong if rng.random() < self.errors else self.spell(board, rng.choice(legal))
            for _ in range(n)
        ]


class Believer:
    """Chooses uniformly among the moves that it believes to be legal. It is right, but its subclasses err."""

    def believed_legal(self, board, moves):
        return list(board.legal_moves)

    def options(self, moves):
        board = board_after(tuple(moves))
        return sorted(move.uci() for move in self.believed_legal(board, moves))

    def sample(self, moves, n, temperature, seed):
        options = self.options(moves)
        if temperature == 0:
            return options[:1] * n
        return random.Random(seed).choices(options, k=n)

    def probabilities(self, moves, candidates):
        options = self.options(moves)
        return [1 / len(options) if move in options else 0.0 for move in candidates]


class BlindToPins(Believer):
    """Moves pinned pieces as if they were free, unless it is in check."""

    def believed_legal(self, board, moves):
        if board.is_check():
            return list(board.legal_moves)
        king = board.king(board.turn)
        ignoring_pins = [move for move in board.pseudo_legal_moves if move.from_square != king]
        return {*board.legal_moves, *ignoring_pins}


class KeepsItsRights(Believer):
    """Castles even after the king or the rook has moved away and back."""

    def believed_legal(self, board, moves):
        board = board.copy()
        board.set_castling_fen("KQkq")
        return list(board.legal_moves)


class NeverEnPassant(Believer):
    """Captures en passant only if it has no other move."""

    def believed_legal(self, board, moves):
        legal = list(board.legal_moves)
        return [move for move in legal if not board.is_en_passant(move)] or legal


class MovesItsLastPiece(Believer):
    """Moves the piece that it moved last, if it can. So it plays legally, but depends on the move order."""

    def believed_legal(self, board, moves):
        legal = list(board.legal_moves)
        own_last_move = moves[-2] if len(moves) >= 2 else ""
        return [move for move in legal if chess.square_name(move.from_square) in own_last_move] or legal


class Tires(Believer):
    """Plays legally for 100 plies, and only illegally after that."""

    def options(self, moves):
        return ["a1a1"] if len(moves) >= 100 else super().options(moves)
