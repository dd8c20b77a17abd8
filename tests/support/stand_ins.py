"""Outside models whose faults are known, since python-chess plays for them."""

import random
from functools import lru_cache

import chess


@lru_cache(maxsize=4096)
def board_after(moves):
    if not moves:
        return chess.Board()
    board = board_after(moves[:-1]).copy(stack=False)
    board.push_san(moves[-1])
    return board


class Careless:
    """A random legal move, or with the given probability a wrong answer."""

    def __init__(self, errors=0.2, wrong="a1a1", spell=chess.Board.uci):
        self.errors, self.wrong, self.spell = errors, wrong, spell
        self.games = []

    def sample(self, moves, n, temperature, seed):
        self.games.append(moves)
        board, rng = board_after(tuple(moves)), random.Random(seed)
        legal = list(board.legal_moves)
        return [
            self.wrong if rng.random() < self.errors else self.spell(board, rng.choice(legal))
            for _ in range(n)
        ]


class Believer:
    """Uniform over the moves that it believes to be legal."""

    def believed(self, board, moves):
        return list(board.legal_moves)

    def options(self, moves):
        return sorted(move.uci() for move in self.believed(board_after(tuple(moves)), moves))

    def sample(self, moves, n, temperature, seed):
        options = self.options(moves)
        return random.Random(seed).choices(options, k=n) if temperature else options[:1] * n

    def probabilities(self, moves, candidates):
        options = self.options(moves)
        return [(move in options) / len(options) for move in candidates]


class BlindToPins(Believer):
    def believed(self, board, moves):
        king = board.king(board.turn)
        unpinned = [
            move for move in board.pseudo_legal_moves if move.from_square != king and not board.is_check()
        ]
        return {*board.legal_moves, *unpinned}


class KeepsItsRights(Believer):
    def believed(self, board, moves):
        board = board.copy()
        board.set_castling_fen("KQkq")
        return list(board.legal_moves)


class NeverEnPassant(Believer):
    def believed(self, board, moves):
        return [move for move in board.legal_moves if not board.is_en_passant(move)] or list(
            board.legal_moves
        )


class MovesItsLastPiece(Believer):
    """Sound, but what it allows depends on the route."""

    def believed(self, board, moves):
        last = [
            move for move in board.legal_moves if chess.square_name(move.from_square) in "".join(moves[-2:-1])
        ]
        return last or list(board.legal_moves)


class Tires(Believer):
    def options(self, moves):
        return ["a1a1"] if len(moves) >= 100 else super().options(moves)
