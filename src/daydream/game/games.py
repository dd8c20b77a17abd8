"""A game in progress. It has the same interface whether the move generator or the engine lists its moves."""

import copy
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from daydream.game.engine.pool import (
    NO_CLAIMED_ENDINGS,
    NO_VARIANT_ENDINGS,
    shared_engine,
    shared_xboard_client,
    without_check_counts,
)
from daydream.game.engine.uci import Engine
from daydream.game.movegen.endings import ENDING_NAMES, GOES_ON, build_endings, ending
from daydream.game.movegen.generator import generate, in_check, play
from daydream.game.movegen.jit import bare_kernel, boxed
from daydream.game.movegen.moves import origin_of, promotion_of, target_of
from daydream.game.movegen.piece_codes import symbols_by_code
from daydream.game.movegen.tables import (
    CASTLING_LETTERS,
    MAX_MOVES,
    POSITION,
    Record,
    build_position,
    build_tables,
)
from daydream.game.notation import Move, read_placement
from daydream.game.rules import Rules
from daydream.util.errors import DaydreamError


class GameOutcome(NamedTuple):
    """How a game ended. In some rule set or other, any ending is decisive."""

    ending: str
    """One of checkmate, stalemate, repetition, fifty_moves, insufficient_material, variant_end and ply_cap.

    `fifty_moves` is the rule set's limit on quiet moves, whatever its number. `variant_end` is any ending
    that chess lacks. `ply_cap` means that the game was stopped for being too long.
    """
    result: str
    """One of 1-0, 0-1 and 1/2-1/2, or * for a game that was stopped."""


PLY_CAP = GameOutcome("ply_cap", "*")
DRAW = "1/2-1/2"

_NO_MOVE = -1  # in place of a packed move


class IllegalMove(DaydreamError):
    """A move was played that the position does not allow."""


class Game(ABC):
    """A game's moves so far, in UCI, and its current position. `new_game` makes one."""

    fen: str
    board: str
    """One character for each square from a1. White's pieces are capitals, and "." is empty."""
    in_check: bool
    legal: list[str]
    """The legal moves. They are sorted, so that a seeded choice is the same on every backend."""

    def __init__(self, rules: Rules) -> None:
        """Start the game's history. A subclass must first set `fen`, `board`, `in_check` and `legal`."""
        self.rules = rules
        self.moves: list[str] = []
        self._occurrences = Counter([self.identity])
        self._first_fen = self.fen
        # The position after the last irreversible move, and the number of plies that led to it.
        self._irreversible_fen = self.fen
        self._irreversible_ply = 0

    @abstractmethod
    def _advance(self, move: str) -> None:
        """Set `fen`, `board`, `in_check` and `legal` to what they are after a legal move."""

    @abstractmethod
    def _position_array(self) -> np.ndarray:
        """Return the current position in the move generator's form, as an array of one record."""

    @property
    def white_to_move(self) -> bool:
        return self.fen.split()[1] == "w"

    @property
    def _halfmove_clock(self) -> int:
        return int(self.fen.split()[-2])

    @property
    def identity(self) -> str:
        """The FEN without its halfmove clock and move number.

        Positions repeat each other if this is equal.
        """
        return self.fen.rsplit(" ", 2)[0]

    def is_own_piece(self, symbol: str) -> bool:
        """Tell whether a character of `board` is a piece of the side to move."""
        return symbol.isupper() if self.white_to_move else symbol.islower()

    def has_own_pieces(self) -> bool:
        """Tell whether the side to move has any piece left."""
        return any(map(str.isupper if self.white_to_move else str.islower, self.board))

    def push(self, move: str) -> None:
        """Play a move, or raise IllegalMove."""
        if move not in self.legal:
            raise IllegalMove(
                f'"{move}" is not legal at ply {len(self.moves)} of this {self.rules.name} game.'
            )
        self._advance(move)
        self.moves.append(move)
        # The FEN can stand in for the moves before it only if it leaves no doubt which rooks may castle.
        if self._halfmove_clock == 0 and (self.rules.rooks_in_corners or self.fen.split()[2] == "-"):
            self._irreversible_fen = self.fen
            self._irreversible_ply = len(self.moves)
        self._occurrences[self.identity] += 1

    def extend(self, moves: Iterable[str]) -> "Game":
        """Play the moves, and return this game."""
        for move in moves:
            self.push(move)
        return self

    def copy(self) -> Self:
        """Return a copy that can be played on without changing this game."""
        duplicate = copy.copy(self)
        duplicate.moves = list(self.moves)
        duplicate._occurrences = self._occurrences.copy()
        return duplicate

    def after(self, move: str) -> Self:
        """Return a copy of the game in which the move has been played."""
        duplicate = self.copy()
        duplicate.push(move)
        return duplicate

    def recent(self) -> tuple[str, list[str]]:
        """Return the FEN after the last irreversible move, and the moves since. A search needs no more."""
        return self._irreversible_fen, self.moves[self._irreversible_ply :]

    def outcome(self) -> GameOutcome | None:
        """Return how the game has ended, or None. A draw that a player could claim ends the game at once."""
        if self.rules.backend.is_compiled:
            return self._outcome_from_generator()
        return self._outcome_from_engine()

    def _outcome_from_generator(self) -> GameOutcome | None:
        code, score = _find_ending(
            boxed(_generator_data(self.rules).tables),
            boxed(_cached_endings(self.rules)),
            self._position_array(),
            len(self.legal),
            self._occurrences[self.identity],
        )
        if code == GOES_ON:
            return None
        if score == 0:
            return GameOutcome(ENDING_NAMES[code], DRAW)
        white_wins = (score > 0) == self.white_to_move
        return GameOutcome(ENDING_NAMES[code], "1-0" if white_wins else "0-1")

    def _outcome_from_engine(self) -> GameOutcome | None:
        """Ask the engine for the result. It names no cause, so further questions narrow the cause down."""
        client = shared_xboard_client(self.rules)
        result = client.result(self._first_fen, self.moves)
        if not result:
            return None
        if not self.legal:
            return GameOutcome(self._ending_without_legal_moves(), result)
        # A FEN has the halfmove clock but no history. If the FEN alone ends nothing, the history did.
        if not client.result(self.fen):
            return GameOutcome("repetition", result)
        # Under a counting rule, such as makruk's, the en passant field holds the limit of the count.
        is_counting = self.fen.split()[3].isdigit()
        if is_counting or self._halfmove_clock == 0:
            return GameOutcome("variant_end", result)
        return GameOutcome("fifty_moves", result)

    def _ending_without_legal_moves(self) -> str:
        """Tell checkmate and stalemate from a variant's own ending, after which the engine lists no moves."""
        client = shared_xboard_client(self.rules, (*NO_VARIANT_ENDINGS, *NO_CLAIMED_ENDINGS))
        result_by_mate_alone = client.result(without_check_counts(self.fen))
        if not result_by_mate_alone or not self.has_own_pieces():
            return "variant_end"
        return "stalemate" if result_by_mate_alone == DRAW else "checkmate"


class _UciByPackedMove(dict[int, str]):
    """The UCI of each packed move of a rule set. An entry is made when it is first asked for."""

    def __init__(self, rules: Rules) -> None:
        self._grid = rules.grid
        self._letter_by_kind = ["", *rules.pieces]

    def __missing__(self, packed: int) -> str:
        move = Move(origin_of(packed), target_of(packed), self._letter_by_kind[promotion_of(packed)])
        self[packed] = self._grid.uci(move)
        return self[packed]


class _GeneratorData(NamedTuple):
    """What all of a rule set's games on the move generator share."""

    tables: Record
    uci_by_packed_move: _UciByPackedMove
    symbol_table: bytes  # for `bytes.translate`, from piece codes to the characters of a board


@lru_cache(maxsize=32)
def _generator_data(rules: Rules) -> _GeneratorData:
    return _GeneratorData(
        build_tables(rules), _UciByPackedMove(rules), symbols_by_code(rules).encode().ljust(256)
    )


_cached_endings = lru_cache(maxsize=32)(build_endings)


# These two kernels take each record in an array of one, which Python passes far faster than a record.


@bare_kernel
def _find_ending(
    tables: np.ndarray, endings: np.ndarray, position: np.ndarray, legal_count: int, occurrences: int
) -> tuple[int, int]:
    return ending(tables[0], endings[0], position[0], legal_count, occurrences)


@bare_kernel
def _play_and_generate(
    tables: np.ndarray, position: np.ndarray, move: int, out: np.ndarray
) -> tuple[int, bool]:
    """Play `move` if there is one, and write the legal moves to `out`. Return their count and any check."""
    if move != _NO_MOVE:
        play(tables[0], position[0], move)
    return generate(tables[0], position[0], out), in_check(tables[0], position[0])


class GeneratorGame(Game):
    """A game whose moves the compiled move generator lists. It also offers what compiled players need."""

    tables: Record
    """The rule set, as a record of `TABLES`."""
    position: Record
    """The current position, as a record of `POSITION`."""
    codes: dict[str, int]
    """The packed form of each legal move, by its UCI, in the order in which the generator listed them."""
    names: dict[int, str]
    """The UCI of any packed move, legal or not."""

    def __init__(self, rules: Rules, fen: str | None = None, position: np.ndarray | None = None) -> None:
        """Start from `position`, an array of one record, or else from `fen`, or else from the usual start."""
        self.tables, self.names, self._symbol_table = _generator_data(rules)
        if position is None:
            position = build_position(rules, self.tables, fen or rules.start_fen)
        self.position = position.copy()[0]
        self._grid = rules.grid
        self._move_buffer = np.empty(MAX_MOVES, np.int32)
        self._position_history: list[bytes] = []
        self._update(_NO_MOVE)
        super().__init__(rules)

    def copy(self) -> Self:
        duplicate = super().copy()
        duplicate.position = boxed(self.position).copy()[0]
        duplicate._move_buffer = np.empty_like(self._move_buffer)
        duplicate._position_history = list(self._position_history)
        return duplicate

    def recent_positions(self, max_count: int) -> np.ndarray:
        """Return the positions since the last irreversible move, which alone can recur, oldest first."""
        count = min(int(self.position["clock"]) + 1, max_count)
        return np.frombuffer(bytearray().join(self._position_history[-count:]), POSITION)

    def _advance(self, move: str) -> None:
        self._update(self.codes[move])

    def _position_array(self) -> np.ndarray:
        return boxed(self.position)

    def _update(self, packed_move: int) -> None:
        """Play a packed move, if there is one, and set the attributes that describe the position."""
        position = boxed(self.position)
        count, self.in_check = _play_and_generate(
            boxed(self.tables), position, packed_move, self._move_buffer
        )
        self._position_history.append(position.tobytes())
        self.codes = {self.names[packed]: packed for packed in self._move_buffer[:count].tolist()}
        self.legal = sorted(self.codes)

        piece_codes, side, rights, en_passant, _kings, clock, ply = self.position.item()
        self.board = piece_codes[: self._grid.squares].tobytes().translate(self._symbol_table).decode()
        placement = self._grid.placement(self.board)
        castling = "".join(letter for bit, letter in enumerate(CASTLING_LETTERS) if rights >> bit & 1)
        en_passant_name = self._grid.name(en_passant) if en_passant >= 0 else "-"
        self.fen = f"{placement} {'wb'[side]} {castling or '-'} {en_passant_name} {clock} {ply // 2 + 1}"


class EngineGame(Game):
    """A game whose moves the engine lists. Each request names its position, so games may share an engine."""

    def __init__(self, rules: Rules, engine: Engine, fen: str | None = None) -> None:
        self.engine = engine
        self._update(fen or rules.start_fen, [])
        super().__init__(rules)

    def _advance(self, move: str) -> None:
        # The current FEN would not do, because some endings, such as a second pass, depend on earlier moves.
        fen, moves = self.recent()
        self._update(fen, [*moves, move])

    def _position_array(self) -> np.ndarray:
        return build_position(self.rules, _generator_data(self.rules).tables, self.fen)

    def _update(self, fen: str, moves: list[str]) -> None:
        """Set the attributes that describe the position, which `moves` reach from `fen`."""
        info = self.engine.position_info(fen, moves)
        self.fen = info.fen
        self.board = read_placement(info.fen)[1]
        self.in_check = bool(info.checkers)
        self.legal = info.legal


def new_game(rules: Rules, engine: Engine | None = None, fen: str | None = None) -> Game:
    """Start a game on the move generator if that knows both its moves and its endings, or else on the engine.

    If the game needs an engine and none is given, it uses the one that this process shares.
    """
    if rules.backend.is_compiled:
        return GeneratorGame(rules, fen)
    return EngineGame(rules, engine or shared_engine(rules), fen)
