"""Finding out whether the move generator and the engine play the same game.

Both play through the same scenarios. Some scenarios are random games. But random play seldom castles,
captures en passant, promotes or ends, so positions for each of these are also set up on purpose.
"""

from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

from numpy.random import Generator

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient
from daydream.game.games import EngineGame, Game, GeneratorGame
from daydream.game.movegen.moves import CASTLES, origin_of
from daydream.game.movegen.tables import CASTLING_LETTERS
from daydream.game.players import random_move
from daydream.game.rules import BLACK, WHITE, Rules
from daydream.util.seeds import stream

_MAX_RANDOM_GAME_PLIES = 300
# A checkmate and a stalemate are sought among this many random boards. Each has a king on a1, and the enemy's
# king and some other pieces in the same corner of the board.
_MAX_CORNER_TRIES = 1500
_CORNER_SIZE = 4
_CORNER_ATTACKERS = 3


class _Scenario(NamedTuple):
    """A position, and some moves to play from it."""

    fen: str
    moves: list[str]


def find_move_disagreement(rules: Rules, engine: Engine, plies: int, seed: int = 0) -> str | None:
    """Return a clause that names the first position in which the two differ, or None if they always agree.

    They differ if their legal moves do, or what a move leads to. `plies` is the length of the random games,
    taken together.
    """
    builder = _ScenarioBuilder(rules)
    scenarios = chain(
        builder.castlings(),
        builder.en_passant_captures(),
        builder.promotions(),
        builder.random_games(plies, stream(seed, "agreement")),
    )
    for fen, moves in scenarios:
        generator_game = GeneratorGame(rules, fen)
        engine_game = EngineGame(rules, engine, fen)
        for ply in range(len(moves) + 1):
            if _compared_state(generator_game) != _compared_state(engine_game):
                return f'the two disagree at "{engine_game.fen}"'
            if ply < len(moves):
                generator_game.push(moves[ply])
                engine_game.push(moves[ply])
    return None


def _compared_state(game: Game) -> tuple[object, ...]:
    halfmove_clock = game.fen.split()[-2]
    return game.legal, game.board, game.in_check, halfmove_clock


def find_ending_disagreement(rules: Rules, xboard: XBoardClient, seed: int = 0) -> str | None:
    """Return a clause that names the first position to which the two give different results, or None."""
    builder = _ScenarioBuilder(rules)
    scenarios = chain(
        builder.repetitions(),
        builder.move_limits(),
        builder.checkmates_and_stalemates(stream(seed, "endings")),
    )
    for fen, moves in scenarios:
        game = GeneratorGame(rules, fen)
        for ply in range(len(moves) + 1):
            outcome = game.outcome()
            if outcome and outcome.ending == "insufficient_material":  # The engine plays such draws out.
                break
            result = outcome.result if outcome else None
            if result != xboard.result(fen, game.moves):
                return f'the two end "{game.fen}" differently'
            if ply < len(moves):
                game.push(moves[ply])
    return None


def _symbol(letter: str, colour: int) -> str:
    """Return the board's character for a piece of a colour, from its lower-case letter."""
    return letter if colour == BLACK else letter.upper()


class _ScenarioBuilder:
    """Makes the scenarios for a rule set. The kings stand where they start, unless a method says otherwise.

    The pieces of a position are held as a dict from squares to the board's characters.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._grid = rules.grid
        self._start = dict(enumerate(rules.start_board))
        self._kings = self._starting_pieces("king")
        self._pawn = rules.letter("pawn")
        # The letters of all pieces but the pawn and the king.
        self._officers = [
            letter for letter in rules.pieces if letter not in (self._pawn, rules.letter("king"))
        ]

    def castlings(self) -> Iterator[_Scenario]:
        """Yield a castling with each rook on a clear back rank, with an enemy rook in various places.

        The enemy rook is absent, or stands on each square of the back rank, or attacks along each file.
        """
        start = GeneratorGame(self._rules)
        rights_at_start = start.fen.split()[2]
        files = self._grid.files
        rook = self._rules.letter("rook")
        off_the_board = -1
        for right, squares in zip(CASTLING_LETTERS, start.tables["castles"].tolist(), strict=True):
            if right not in rights_at_start:
                continue
            king_origin, _, rook_origin, _ = squares
            colour = WHITE if right.isupper() else BLACK
            back_rank = king_origin - king_origin % files
            third_rank = back_rank + 2 * self._forward(colour)
            enemy_squares = [
                off_the_board,
                *range(back_rank, back_rank + files),
                *range(third_rank, third_rank + files),
            ]
            for enemy_square in enemy_squares:
                rooks = {enemy_square: _symbol(rook, 1 - colour), rook_origin: _symbol(rook, colour)}
                if game := self._set_up(rooks | self._kings, colour, right):
                    castlings = [move for move in game.legal if game.codes[move] & CASTLES]
                    yield from _position_and_each_move(game, castlings)

    def en_passant_captures(self) -> Iterator[_Scenario]:
        """Yield a double step from each rank that ends beside an enemy pawn, and each reply by that pawn."""
        for colour, origin in self._pawn_squares():
            target = origin + 2 * self._forward(colour)
            beside = self._neighbour_on_rank(target)
            pawns = {origin: _symbol(self._pawn, colour), beside: _symbol(self._pawn, 1 - colour)}
            is_on_inner_rank = 0 < target // self._grid.files < self._grid.ranks - 1
            if not is_on_inner_rank or pawns.keys() & self._kings.keys():
                continue
            double_step = self._grid.name(origin) + self._grid.name(target)
            game = self._set_up(pawns | self._kings, colour)
            if not game or double_step not in game.legal:
                continue
            after = game.after(double_step)
            for reply in after.legal:
                if origin_of(after.codes[reply]) == beside:
                    yield _Scenario(game.fen, [double_step, reply])

    def promotions(self) -> Iterator[_Scenario]:
        """Yield the promotions of a pawn on each rank before the zone, which also has a piece to capture.

        Each is tried with and without the side's starting pieces, because a promotion limit counts those.
        """
        for colour, origin in self._pawn_squares():
            ahead = origin + self._forward(colour)
            if ahead not in self._rules.region("promotionRegion", colour):
                continue
            victim = self._officers[0] if self._officers else self._pawn
            pawn_and_victim = {
                self._neighbour_on_rank(ahead): _symbol(victim, 1 - colour),
                origin: _symbol(self._pawn, colour),
            }
            own_pieces = {
                square: symbol
                for square, symbol in self._start.items()
                if symbol == _symbol(symbol.lower(), colour)
            }
            for others in ({}, own_pieces):
                if game := self._set_up(others | pawn_and_victim | self._kings, colour):
                    promotions = [move for move in game.legal if move[-1].isalpha()]
                    yield from _position_and_each_move(game, promotions)

    def random_games(self, plies: int, random: Generator) -> Iterator[_Scenario]:
        """Yield random games from the start position, of about `plies` plies in all."""
        while plies > 0:
            game = GeneratorGame(self._rules)
            fen = game.fen
            while game.legal and len(game.moves) < min(plies, _MAX_RANDOM_GAME_PLIES):
                game.push(random_move(game, random))
            plies -= len(game.moves) + 1
            yield _Scenario(fen, game.moves)

    def repetitions(self) -> Iterator[_Scenario]:
        """Yield one game in which each side moves out and back, once more often than the rules allow."""
        for pieces in (self._start, self._kings | self._starting_pieces("rook")):
            game = self._set_up(pieces, WHITE)
            if game and (cycle := self._find_cycle(game)):
                yield _Scenario(game.fen, cycle * int(self._rules.options["nFoldRule"] or 3))
                return

    def move_limits(self) -> Iterator[_Scenario]:
        """Yield every first move, with the halfmove clock one short of the limit on quiet moves."""
        game = GeneratorGame(self._rules)
        # A rule set that has no limit is tried at the limit of chess.
        limit = 2 * int(self._rules.options["nMoveRule"]) or 100
        fen = f"{game.identity} {limit - 1} {limit}"
        for move in game.legal:
            yield _Scenario(fen, [move])

    def checkmates_and_stalemates(self, random: Generator) -> Iterator[_Scenario]:
        """Yield a checkmate and a stalemate of each side's king on a1, as far as random boards give them."""
        if not self._officers:
            return
        king = self._rules.letter("king")
        corner = product(
            range(min(_CORNER_SIZE, self._grid.ranks)), range(min(_CORNER_SIZE, self._grid.files))
        )
        a1, *near_a1 = (rank * self._grid.files + file for rank, file in corner)
        # These are the pairs of the side to move and whether it is in check.
        missing = set(product((WHITE, BLACK), (False, True)))
        for number in range(_MAX_CORNER_TRIES):
            colour = number % 2
            chosen = random.integers(len(self._officers), size=_CORNER_ATTACKERS)
            letters = [king, *(self._officers[index] for index in chosen)]
            squares = random.permutation(near_a1).tolist()
            enemies = {
                square: _symbol(letter, 1 - colour) for square, letter in zip(squares, letters, strict=False)
            }
            game = self._set_up(enemies | {a1: _symbol(king, colour)}, colour)
            if game and not game.legal and (colour, game.in_check) in missing:
                missing.remove((colour, game.in_check))
                yield _Scenario(game.fen, [])
            if not missing:
                return

    def _starting_pieces(self, name: str) -> dict[int, str]:
        """Return both sides' pieces of one type, where they start."""
        letter = self._rules.letter(name)
        return {square: symbol for square, symbol in self._start.items() if symbol.lower() == letter}

    def _forward(self, colour: int) -> int:
        """Return what a step forward adds to a square."""
        return self._grid.files if colour == WHITE else -self._grid.files

    def _neighbour_on_rank(self, square: int) -> int:
        """Return the square beside one that lies on the first or the last file."""
        return square + 1 if square % self._grid.files == 0 else square - 1

    def _pawn_squares(self) -> Iterator[tuple[int, int]]:
        """Yield each colour with each square for a pawn on the two edge files, except on its last rank."""
        if not self._pawn:
            return
        files = self._grid.files
        for colour, rank, file in product((WHITE, BLACK), range(self._grid.ranks), (0, files - 1)):
            square = rank * files + file
            if 0 <= square + self._forward(colour) < self._grid.squares:
                yield colour, square

    def _set_up(self, pieces: dict[int, str], colour: int, rights: str = "-") -> GeneratorGame | None:
        """Return a game with these pieces and `colour` to move, or None if it could take the enemy king."""
        board = "".join(pieces.get(square, ".") for square in range(self._grid.squares))
        placement = self._grid.placement(board)
        if GeneratorGame(self._rules, f"{placement} {'wb'[1 - colour]}").in_check:
            return None
        return GeneratorGame(self._rules, f"{placement} {'wb'[colour]} {rights} - 0 1")

    def _find_cycle(self, game: Game) -> list[str] | None:
        """Return four plies that lead back to the game's position, or None if there are none."""
        for first in game.legal:
            for second in game.after(first).legal:
                cycle = [first, second, self._reversed(first), self._reversed(second)]
                if _leads_back(game, cycle):
                    return cycle
        return None

    def _reversed(self, uci: str) -> str:
        """Return the move from a move's target back to its origin."""
        move = self._grid.parse(uci)
        return self._grid.name(move.target) + self._grid.name(move.origin) if move else ""


def _position_and_each_move(game: Game, moves: list[str]) -> Iterator[_Scenario]:
    yield _Scenario(game.fen, [])
    for move in moves:
        yield _Scenario(game.fen, [move])


def _leads_back(start: Game, moves: list[str]) -> bool:
    """Tell whether the moves are legal, and repeat the position that they start from."""
    game = start.copy()
    for move in moves:
        if move not in game.legal:
            return False
        game.push(move)
    return game.identity == start.identity
