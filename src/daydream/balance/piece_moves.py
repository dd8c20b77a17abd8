"""What a rule set does in fact, found by setting each piece on each square and asking for its moves."""

import re
from collections.abc import Callable
from functools import cached_property

from daydream.game.engine.uci import Engine
from daydream.game.games import new_game
from daydream.game.notation import Move, read_placement
from daydream.game.rules import BLACK, WHITE, Rules

_SURVEYED = ("promotion", "doubleStep", "mobilityRegion")


class Survey:
    def __init__(self, rules: Rules, engine: Engine | None = None) -> None:
        self.rules, self.grid, self._engine = rules, rules.grid, engine
        self.start = read_placement(rules.start_fen)[1]
        self.letters = [
            own for own, piece in rules.pieces.items() if piece.option or own in self.start.lower()
        ]
        self.pawn, self._king = rules.letter("pawn") or "p", rules.letter("king") or "k"
        self.bystanders: dict[int, str] = {}
        # Under some goals a side with no king has already lost, and has no moves to show.
        if not any(self._moves(letter.upper(), self.grid.squares // 2) for letter in self.letters):
            self.bystanders = {0: self._king.upper(), self._mirrored(0): self._king}

    def _moves(self, symbol: str, origin: int, others: dict[int, str] | None = None) -> list[Move]:
        placed = {square: other for square, other in self.bystanders.items() if other != symbol}
        placed |= (others or {}) | {origin: symbol}
        board = "".join(placed.get(square, ".") for square in range(self.grid.squares))
        fen = f"{self.grid.placement(board)} {'w' if symbol.isupper() else 'b'} - - 0 1"
        moves = map(self.grid.parse, new_game(self.rules, self._engine, fen).legal)
        return [move for move in moves if move and move.origin == origin]

    @cached_property
    def moves(self) -> dict[str, set[Move]]:
        """By board symbol, every move on an otherwise empty board."""
        return {
            symbol: {move for origin in range(self.grid.squares) for move in self._moves(symbol, origin)}
            for letter in self.letters
            for symbol in (letter.upper(), letter)
        }

    def captures(self, symbol: str, origin: int) -> set[int]:
        """Where a lone enemy could be taken."""
        prey = next((own for own in self.letters if own not in (self.pawn, self._king)), self.pawn)
        prey = prey if symbol.isupper() else prey.upper()
        return {
            target
            for target in set(range(self.grid.squares)) - {origin, *self.bystanders}
            if any(move.target == target for move in self._moves(symbol, origin, {target: prey}))
        }

    def _pawn_moves(self, colour: int) -> set[Move]:
        return self.moves.get(self.pawn.upper() if colour == WHITE else self.pawn, set())

    def promotion_zone(self, colour: int) -> set[int]:
        return {move.target for move in self._pawn_moves(colour) if move.promotion}

    def promotions(self, colour: int) -> list[str]:
        return sorted({move.promotion for move in self._pawn_moves(colour)} - {""})

    def double_step_zone(self, colour: int) -> set[int]:
        leap = 2 * self.grid.files * (1 if colour == WHITE else -1)
        return {move.origin for move in self._pawn_moves(colour) if move.target - move.origin == leap}

    def _mirrored(self, square: int) -> int:
        return (
            self.grid.squares - self.grid.files * (square // self.grid.files + 1) + square % self.grid.files
        )

    def _rotated(self, square: int) -> int:
        return self.grid.squares - 1 - square

    def asymmetries(self) -> list[str]:
        """A sentence for each way in which Black's game is not White's, mirrored or turned round."""
        return min(self._differences(self._mirrored), self._differences(self._rotated), key=len)

    def _differences(self, flip: Callable[[int], int]) -> list[str]:
        found = []
        for name, zone in (("promotion", self.promotion_zone), ("double-step", self.double_step_zone)):
            if set(map(flip, zone(WHITE))) != zone(BLACK):
                found.append(
                    f"The {name} zones do not match: White's is {self.describe(zone(WHITE))} "
                    f"and Black's is {self.describe(zone(BLACK))}."
                )
        for letter in self.letters:
            white = {
                Move(flip(origin), flip(target), to) for origin, target, to in self.moves[letter.upper()]
            }
            if white != self.moves[letter] and not (letter == self.pawn and found):
                found.append(f"The two sides' moves differ for the {self.rules.pieces[letter].name}.")
        if any(self.start[flip(square)] != symbol.swapcase() for square, symbol in enumerate(self.start)):
            found.append("The two armies do not start alike.")
        rights = "".join(self.rules.start_fen.split()[2:3])
        if sorted(rights) != sorted(rights.swapcase()):
            found.append(f"The castling rights differ: {rights}.")
        sided = {re.sub("White|Black", "{}", key) for key in self.rules.options}
        for option in sorted(key for key in sided if "{}" in key and not key.startswith(_SURVEYED)):
            names = option.format("White"), option.format("Black")
            same = self.rules.options.get(names[0]) == self.rules.options.get(names[1])
            if option.endswith("Region{}"):
                ours, theirs = (self.rules.region(option.format(""), colour) for colour in (WHITE, BLACK))
                same = set(map(flip, ours)) == theirs
            if not same:
                found.append(f"{names[0]} does not match {names[1]}.")
        return found

    def describe(self, squares: set[int]) -> str:
        """Such as "ranks 2, 3" or "rank 8 and e7"."""
        files = self.grid.files
        ranks = [r for r in range(self.grid.ranks) if squares >= set(range(r * files, (r + 1) * files))]
        whole = f"rank{'s' * (len(ranks) > 1)} {', '.join(str(r + 1) for r in ranks)}" if ranks else ""
        rest = ", ".join(self.grid.name(square) for square in sorted(squares) if square // files not in ranks)
        return " and ".join(filter(None, (whole, rest))) or "empty"
