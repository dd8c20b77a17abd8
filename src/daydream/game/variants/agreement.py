"""Whether the move generator and the engine play one game.

Random play seldom castles, takes en passant, promotes or ends, so each of these is also set up on purpose.
"""

from collections.abc import Callable, Iterator
from itertools import chain, islice, product

from numpy.random import Generator

from daydream.game.engine.uci import Engine
from daydream.game.engine.xboard import XBoardClient
from daydream.game.games import EngineGame, Game, GeneratorGame
from daydream.game.movegen.moves import CASTLES
from daydream.game.notation import read_placement
from daydream.game.players import random_move
from daydream.game.rules import BLACK, WHITE, Rules
from daydream.util.seeds import stream

Scene = tuple[str, list[str]]  # a FEN, and moves from it
_TRIES = 1500  # random boards, among which to find a checkmate and a stalemate


def disagreement(rules: Rules, engine: Engine, plies: int, seed: int = 0) -> str | None:
    """The first difference in legal moves or in what they do, or None. `plies` are of random games."""
    stage = _Stage(rules)
    random = stream(seed, "agreement")
    for fen, moves in chain(
        stage.castlings(), stage.passings(), stage.promotions(), _games(rules, plies, random)
    ):
        ours, theirs = GeneratorGame(rules, fen), EngineGame(rules, engine, fen)
        for move in [*moves, None]:
            if _seen(ours) != _seen(theirs):
                return f'the two disagree at "{theirs.fen}"'
            if move:
                ours.push(move)
                theirs.push(move)
    return None


def other_ending(rules: Rules, referee: XBoardClient, seed: int = 0) -> str | None:
    """The first game that the two end differently, or None."""
    stage = _Stage(rules)
    for fen, moves in chain(
        stage.repetitions(), stage.move_limits(), stage.dead_ends(stream(seed, "endings"))
    ):
        game = GeneratorGame(rules, fen)
        for move in [*moves, None]:
            outcome = game.outcome()
            if outcome and outcome.ending == "insufficient_material":  # the engine plays such draws out
                break
            if (outcome and outcome.result) != referee.result(fen, game.moves):
                return f'the two end "{game.fen}" differently'
            if move:
                game.push(move)
    return None


def _seen(game: Game) -> tuple[object, ...]:
    return game.legal, game.board, game.in_check, game.fen.split()[-2]


def _games(rules: Rules, plies: int, random: Generator) -> Iterator[Scene]:
    while plies > 0:
        game = GeneratorGame(rules)
        fen = game.fen
        while game.legal and len(game.moves) < min(plies, 300):
            game.push(random_move(game, random))
        plies -= len(game.moves) + 1
        yield fen, game.moves


def _own(letter: str, colour: int) -> str:
    return letter if colour == BLACK else letter.upper()


class _Stage:
    """Sets positions up, with the kings where they start."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.grid = rules.grid
        self.start = dict(enumerate(read_placement(rules.start_fen)[1]))
        self.kings = self._at_home("king")
        self.pawn = rules.letter("pawn")
        self.officers = [letter for letter in rules.pieces if letter not in (self.pawn, rules.letter("king"))]

    def castlings(self) -> Iterator[Scene]:
        """With each rook, on a clear back rank, and with an enemy rook on that rank or on any file."""
        start = GeneratorGame(self.rules)
        files, rook = self.grid.files, self.rules.letter("rook")
        for right, (king, _, home, _) in zip("KQkq", start.tables["castles"].tolist(), strict=True):
            colour = int(right.islower())
            first = king - king % files
            ahead = first + files * (-2 if colour else 2)
            threats = [-1, *range(first, first + files), *range(ahead, ahead + files)]
            for threat in threats if right in start.fen.split()[2] else ():
                pieces = {threat: _own(rook, 1 - colour), home: _own(rook, colour)} | self.kings
                yield from self._moves(pieces, colour, right, lambda game, move: game.codes[move] >= CASTLES)

    def passings(self) -> Iterator[Scene]:
        """A double step from each rank, to the side of an enemy pawn, and then every move of that pawn."""
        for colour, origin, forward in self._pawn_squares():
            landing = origin + 2 * forward
            beside = landing + (1 if origin % self.grid.files == 0 else -1)
            pawns = {origin: _own(self.pawn, colour), beside: _own(self.pawn, 1 - colour)}
            if not 0 < landing // self.grid.files < self.grid.ranks - 1 or pawns.keys() & self.kings.keys():
                continue
            step = self.grid.name(origin) + self.grid.name(landing)
            if (game := self._game(pawns | self.kings, colour)) and step in game.legal:
                fen = game.fen
                game.push(step)
                yield from ((fen, [step, move]) for move in game.legal if self._origin(move) == beside)

    def promotions(self) -> Iterator[Scene]:
        """A pawn on each rank with something to take, with and without the pieces that a limit counts."""
        for (colour, origin, forward), full in product(self._pawn_squares(), (False, True)):
            if origin + forward not in self.rules.region("promotionRegion", colour):
                continue
            own = {
                at: symbol
                for at, symbol in self.start.items()
                if full and symbol == _own(symbol.lower(), colour)
            }
            prey = origin + forward + (1 if origin % self.grid.files == 0 else -1)
            pieces = {prey: _own([*self.officers, self.pawn][0], 1 - colour), origin: _own(self.pawn, colour)}
            yield from self._moves(own | pieces | self.kings, colour, "-", lambda _, move: move[-1].isalpha())

    def repetitions(self) -> Iterator[Scene]:
        """Each side goes out and back, once more than the rules allow."""
        for pieces in (self.start, self.kings | self._at_home("rook")):
            if not (game := self._game(pieces, WHITE)):
                continue
            for first in game.legal:
                for second in game.copy().extend([first]).legal:
                    cycle = [first, second, self._back(first), self._back(second)]
                    if self._returns(game, cycle):
                        yield game.fen, cycle * int(self.rules.options["nFoldRule"] or 3)
                        return

    def move_limits(self) -> Iterator[Scene]:
        """Every first move, with the clock just short of the limit."""
        game = GeneratorGame(self.rules)
        limit = 2 * int(self.rules.options["nMoveRule"]) or 100
        fen = f"{game.identity} {limit - 1} {limit}"
        yield from ((fen, [move]) for move in game.legal)

    def dead_ends(self, random: Generator) -> Iterator[Scene]:
        """A king in a corner with no move, in check and not."""
        king, wanted = self.rules.letter("king"), set(product((WHITE, BLACK), (False, True)))
        near = [
            rank * self.grid.files + file
            for rank in range(min(4, self.grid.ranks))
            for file in range(min(4, self.grid.files))
        ]
        for attempt in islice(range(_TRIES), None if self.officers else 0):
            colour = attempt % 2
            letters = [king, *(self.officers[index] for index in random.integers(len(self.officers), size=3))]
            squares = random.permutation(near[1:]).tolist()
            pieces = {at: _own(letter, 1 - colour) for at, letter in zip(squares, letters, strict=False)}
            game = self._game(pieces | {0: _own(king, colour)}, colour)
            if game and not game.legal and (colour, game.in_check) in wanted:
                wanted.remove((colour, game.in_check))
                yield game.fen, []
            if not wanted:
                return

    def _at_home(self, *names: str) -> dict[int, str]:
        letters = [self.rules.letter(name) for name in names]
        return {square: symbol for square, symbol in self.start.items() if symbol.lower() in letters}

    def _pawn_squares(self) -> Iterator[tuple[int, int, int]]:
        """Colour, square and the step forward, on both edge files of every rank but the last."""
        files = self.grid.files
        for colour, rank, file in product((WHITE, BLACK), range(self.grid.ranks), (0, files - 1)):
            forward = -files if colour else files
            if self.pawn and 0 <= (square := rank * files + file) + forward < self.grid.squares:
                yield colour, square, forward

    def _game(self, pieces: dict[int, str], colour: int, rights: str = "-") -> GeneratorGame | None:
        """None if the mover could take the enemy king."""
        placement = self.grid.placement(
            "".join(pieces.get(square, ".") for square in range(self.grid.squares))
        )
        if GeneratorGame(self.rules, f"{placement} {'bw'[colour]}").in_check:
            return None
        return GeneratorGame(self.rules, f"{placement} {'wb'[colour]} {rights} - 0 1")

    def _moves(
        self, pieces: dict[int, str], colour: int, rights: str, wanted: Callable[[GeneratorGame, str], bool]
    ) -> Iterator[Scene]:
        if game := self._game(pieces, colour, rights):
            yield game.fen, []
            yield from ((game.fen, [move]) for move in game.legal if wanted(game, move))

    def _origin(self, text: str) -> int | None:
        return move.origin if (move := self.grid.parse(text)) else None

    def _back(self, text: str) -> str:
        move = self.grid.parse(text)
        return self.grid.name(move.target) + self.grid.name(move.origin) if move else ""

    def _returns(self, start: Game, cycle: list[str]) -> bool:
        game = start.copy()
        return (
            all(move in game.legal and game.extend([move]) for move in cycle)
            and game.identity == start.identity
        )
