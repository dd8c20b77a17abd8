"""The XBoard client of Fairy-Stockfish, which asks how a game ends and how the pieces move."""

import re
from collections.abc import Sequence
from functools import cache

from daydream.game.engine.uci import VARIANT_NAME, Engine
from daydream.game.notation import MAX_RANKS
from daydream.game.variants.definitions import Definition
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

_RESULT_LINE = re.compile(r"^(1-0|0-1|1/2-1/2) \{", re.MULTILINE)
_PIECE_LINE = re.compile(r"^piece (\+?\w)& (\S*)", re.MULTILINE)


class XBoardClient(Engine):
    """An engine that loads its rule set over UCI, and then switches to XBoard's protocol.

    UCI cannot tell how a game has ended. There the engine never claims a repetition, and it says "mate 0" of
    a win and of a loss alike.
    """

    _is_reusable = False

    betza_by_piece: dict[str, str]
    """How each piece moves, in Betza's notation, by lower-case letter. A "+" marks a promoted form."""
    _current_game: Sequence[str] = ()
    """The game that the process has set up: a FEN, followed by moves."""

    def result(self, fen: str, moves: Sequence[str] = ()) -> str | None:
        """Return the result after `moves`, or None if the game goes on. One that may be claimed counts."""
        with self._lock:
            game = [fen, *moves]
            commands = self._commands_to_reach(game)
            self._current_game = []  # If the request fails, the process may be anywhere in the game.
            # Analysis begins by announcing any result, and makes no move of its own.
            reply = self._request("\n".join([*commands, "analyze", "exit", "ping"]), until="pong")
            if refused := re.search(r"Illegal move: (\S+)", reply):
                raise DaydreamError(
                    f'{self.version} refuses "{refused[1]}" after "{fen}". Check engine.path.'
                )
            self._current_game = game
        announced = _RESULT_LINE.search(reply)
        return announced[1] if announced else None

    def _commands_to_reach(self, game: list[str]) -> list[str]:
        """Return the commands that set up a FEN followed by moves, keeping what is already set up of them."""
        current = self._current_game if self._process else []
        shared_length = _common_prefix_length(current, game)
        if shared_length:
            commands = ["undo"] * (len(current) - shared_length)
            new_moves = game[shared_length:]
        else:
            # Without "new", the engine may take the FEN for a pass in the last game. And a move straight
            # after "setboard" frees the memory of the position that it is made in, unless some search, such
            # as "perft 1", has come between.
            commands = ["new", "force", "perft 1", f"setboard {game[0]}", "perft 1"]
            new_moves = game[1:]
        return commands + [f"usermove {self._to_xboard_move(move)}" for move in new_moves]

    def _to_xboard_move(self, move: str) -> str:
        """Convert a move from UCI. On a board of ten ranks, XBoard numbers the ranks from 0."""
        _, ranks = self.size
        if ranks != MAX_RANKS:
            return move
        return re.sub(r"\d+", lambda rank: str(int(rank[0]) - 1), move)

    def _start(self) -> None:
        super()._start()
        reply = self._request(f"xboard\nvariant {VARIANT_NAME}\nforce\nping", until="pong")
        self.betza_by_piece = {letter.lower(): betza for letter, betza in _PIECE_LINE.findall(reply)}


def _common_prefix_length(first: Sequence[str], second: Sequence[str]) -> int:
    for index, (left, right) in enumerate(zip(first, second, strict=False)):
        if left != right:
            return index
    return min(len(first), len(second))


@cache
def require_recent_engine(settings: EngineSettings) -> None:
    """Refuse a binary that misses a repetition in plain chess, as Fairy-Stockfish 11.1 does."""
    if not settings.path:
        return
    threefold_repetition = ["g1f3", "g8f6", "f3g1", "f6g8"] * 2
    with XBoardClient(Definition(name="chess", base="chess", options={}), settings) as client:
        if not client.result(client.start_fen, threefold_repetition):
            raise DaydreamError(
                f'engine.path: "{settings.path}" is {client.version}, which is too old: it cannot tell a '
                "repetition. Name a newer Fairy-Stockfish, or set engine.path to null to use the bundled one."
            )
