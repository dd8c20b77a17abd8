"""A game in progress: one interface, served by the move generator or by the engine."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from daydream.game.engine.pool import ENDLESS, UNCLAIMED, shared_engine, shared_xboard_client, uncounted
from daydream.game.engine.uci import Engine
from daydream.game.movegen.endings import ENDING_NAMES, GOES_ON, build_endings, ending
from daydream.game.movegen.generator import generate, in_check, play
from daydream.game.movegen.jit import bare_kernel, boxed
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record, build_position, build_tables, symbols
from daydream.game.notation import Move, read_placement
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError


class Outcome(NamedTuple):
    """Any ending may be decisive. `fifty_moves` is a rule set's limit on quiet moves, whatever its number."""

    ending: str  # checkmate, stalemate, repetition, fifty_moves, insufficient_material, variant_end, ply_cap
    result: str  # 1-0, 0-1, 1/2-1/2, or * for a game that was stopped


PLY_CAP = Outcome("ply_cap", "*")
DRAW = "1/2-1/2"


class IllegalMove(DaydreamError):
    """A move that the position does not allow."""


class Game(ABC):
    """Moves are UCI strings. `fen`, `board`, `in_check` and `legal` describe the current position."""

    fen: str
    board: str  # a character a square, as in `read_placement`
    in_check: bool
    legal: list[str]  # sorted, so that a seeded choice is the same whoever serves the game

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.moves: list[str] = []
        self._seen = Counter([self.identity])
        self._first_fen = self.fen
        self._recent_fen, self._recent_ply = self.fen, 0

    @abstractmethod
    def _advance(self, move: str) -> None:
        """Bring the four position attributes up to date."""

    @abstractmethod
    def _as_position(self) -> np.ndarray:
        """Return the current position in the move generator's form, as an array of one."""

    @property
    def white_to_move(self) -> bool:
        return self.fen.split()[1] == "w"

    @property
    def _clock(self) -> int:
        return int(self.fen.split()[-2])

    @property
    def identity(self) -> str:
        """What two positions share if one repeats the other."""
        return self.fen.rsplit(" ", 2)[0]

    def push(self, move: str) -> None:
        if move not in self.legal:
            raise IllegalMove(
                f'"{move}" is not legal at ply {len(self.moves)} of this {self.rules.name} game.'
            )
        self._advance(move)
        self.moves.append(move)
        if self._clock == 0 and (self.rules.rooks_in_corners or self.fen.split()[2] == "-"):
            self._recent_fen, self._recent_ply = self.fen, len(self.moves)
        self._seen[self.identity] += 1

    def extend(self, moves: Iterable[str]) -> "Game":
        for move in moves:
            self.push(move)
        return self

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.moves = list(self.moves)
        twin._seen = self._seen.copy()
        return twin

    def recent(self) -> tuple[str, list[str]]:
        """The position after the last irreversible move, and the moves since: all that a search needs."""
        return self._recent_fen, self.moves[self._recent_ply :]

    def outcome(self) -> Outcome | None:
        """How the game has ended, or None. Draws that a player could claim end it at once."""
        if not self.rules.backend.is_compiled:
            return self._refereed()
        code, score = _ending(
            boxed(_compiled(self.rules)[0]),
            boxed(_ending_rules(self.rules)),
            self._as_position(),
            len(self.legal),
            self._seen[self.identity],
        )
        if code == GOES_ON:
            return None
        if score == 0:
            return Outcome(ENDING_NAMES[code], DRAW)
        white_wins = (score > 0) == self.white_to_move
        return Outcome(ENDING_NAMES[code], "1-0" if white_wins else "0-1")

    def _refereed(self) -> Outcome | None:
        """The result is the engine's. It gives no cause, so it is asked what else would have happened."""
        referee = shared_xboard_client(self.rules)
        if not (result := referee.result(self._first_fen, self.moves)):
            return None
        if not self.legal:
            return Outcome(self._why_no_moves(), result)
        if not referee.result(self.fen):  # a FEN has the clock, and no history
            return Outcome("repetition", result)
        counting = self.fen.split()[3].isdigit()
        return Outcome("variant_end" if counting or not self._clock else "fifty_moves", result)

    def _why_no_moves(self) -> str:
        has_pieces = any(map(str.isupper if self.white_to_move else str.islower, self.board))
        plain = shared_xboard_client(self.rules, (*ENDLESS, *UNCLAIMED)).result(uncounted(self.fen))
        return "variant_end" if not (plain and has_pieces) else "stalemate" if plain == DRAW else "checkmate"


class _MoveNames(dict[int, str]):
    def __init__(self, rules: Rules) -> None:
        self.grid, self.letters = rules.grid, ["", *rules.pieces]

    def __missing__(self, code: int) -> str:
        self[code] = self.grid.uci(Move(origin_of(code), target_of(code), self.letters[promotion_of(code)]))
        return self[code]


@lru_cache(maxsize=32)
def _compiled(rules: Rules) -> tuple[Record, _MoveNames, bytes]:
    return build_tables(rules), _MoveNames(rules), symbols(rules).encode().ljust(256)


_ending_rules = lru_cache(maxsize=32)(build_endings)


@bare_kernel
def _ending(
    tables: np.ndarray, endings: np.ndarray, position: np.ndarray, legal_moves: int, occurrences: int
) -> tuple[int, int]:
    return ending(tables[0], endings[0], position[0], legal_moves, occurrences)


@bare_kernel
def _step(tables: np.ndarray, position: np.ndarray, move: int, out: np.ndarray) -> tuple[int, bool]:
    """Make `move`, unless it is −1. Returns the number of legal moves in `out`, and whether it is check."""
    if move >= 0:
        play(tables[0], position[0], move)
    return generate(tables[0], position[0], out), in_check(tables[0], position[0])


class GeneratorGame(Game):
    """For compiled players it also has `tables`, `position`, the legal moves' `codes` and their `names`."""

    def __init__(self, rules: Rules, fen: str | None = None, position: np.ndarray | None = None) -> None:
        """It starts from a FEN, or else from a `position` in an array of one."""
        self.tables, self.names, self._symbols = _compiled(rules)
        if position is None:
            position = build_position(rules, self.tables, fen or rules.start_fen)
        self.position = position.copy()[0]
        self._buffer, self._grid = np.empty(MAX_MOVES, np.int32), rules.grid
        self._positions: list[bytes] = []
        self._look(-1)
        super().__init__(rules)

    def copy(self) -> Self:
        twin = super().copy()
        twin.position = boxed(self.position).copy()[0]
        twin._buffer = np.empty_like(self._buffer)
        twin._positions = list(self._positions)
        return twin

    def recent_positions(self, most: int) -> np.ndarray:
        """The positions since the last irreversible move, which alone can recur. The current one is last."""
        count = min(int(self.position["clock"]) + 1, most)
        return np.frombuffer(bytearray().join(self._positions[-count:]), POSITION)

    def _advance(self, move: str) -> None:
        self._look(self.codes[move])

    def _as_position(self) -> np.ndarray:
        return boxed(self.position)

    def _look(self, move: int) -> None:
        count, self.in_check = _step(boxed(self.tables), boxed(self.position), move, self._buffer)
        self._positions.append(boxed(self.position).tobytes())
        self.codes = {self.names[code]: code for code in self._buffer[:count].tolist()}
        self.legal = sorted(self.codes)
        board, side, rights, passed, _, clock, ply = self.position.item()
        self.board = board[: self._grid.squares].tobytes().translate(self._symbols).decode()
        castling = "".join(letter for bit, letter in enumerate("KQkq") if rights >> bit & 1) or "-"
        square = self._grid.name(passed) if passed >= 0 else "-"
        self.fen = (
            f"{self._grid.placement(self.board)} {'wb'[side]} {castling} {square} {clock} {ply // 2 + 1}"
        )


class EngineGame(Game):
    """Many games may share one engine."""

    def __init__(self, rules: Rules, engine: Engine, fen: str | None = None) -> None:
        self.engine = engine
        self._look(fen or rules.start_fen, [])
        super().__init__(rules)

    def _advance(self, move: str) -> None:
        # Some endings, such as a second pass, depend on the move before.
        fen, moves = self.recent()
        self._look(fen, [*moves, move])

    def _as_position(self) -> np.ndarray:
        return build_position(self.rules, _compiled(self.rules)[0], self.fen)

    def _look(self, fen: str, moves: list[str]) -> None:
        self.fen, checkers, self.legal = self.engine.position_info(fen, moves)
        self.in_check = bool(checkers)
        self.board = read_placement(self.fen)[1]


def new_game(rules: Rules, engine: Engine | None = None, fen: str | None = None) -> Game:
    """A game on whatever knows both its moves and its endings. If no engine is given, one is shared."""
    if rules.backend.is_compiled:
        return GeneratorGame(rules, fen)
    return EngineGame(rules, engine or shared_engine(rules), fen)
