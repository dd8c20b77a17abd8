"""What the engine tells only a GUI that speaks XBoard's protocol: how a game ends, and how pieces move."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from operator import eq

from daydream.game.engine.uci import VARIANT, Engine
from daydream.game.notation import MAX_RANKS
from daydream.game.variants.definitions import Definition
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError

_RESULT = re.compile(r"^(1-0|0-1|1/2-1/2) \{", re.MULTILINE)
_PIECE = re.compile(r"^piece (\+?\w)& (\S*)", re.MULTILINE)


class XBoardClient(Engine):
    """Over UCI the engine never claims a repetition, and says "mate 0" of a win and a loss alike."""

    _is_reusable = False

    betza_by_piece: dict[
        str, str
    ]  # Betza's notation, by lower-case letter; a "+" marks a piece's promoted form
    _held: Sequence[str] = ()  # the game that it has set up: a FEN, and then moves

    def result(self, fen: str, moves: Sequence[str] = ()) -> str | None:
        """The result after `moves`, or None if the game goes on. A result that may be claimed counts."""
        with self._lock:
            game = [fen, *moves]
            commands = self._commands_to_reach(game)
            self._held = []
            # Analysis begins by announcing an end, and makes no move of its own.
            reply = self._ask("\n".join([*commands, "analyze", "exit", "ping"]), "pong")
            if refused := re.search(r"Illegal move: (\S+)", reply):
                raise DaydreamError(
                    f'{self.version} refuses "{refused[1]}" after "{fen}". Check engine.path.'
                )
            self._held = game
        return found[1] if (found := _RESULT.search(reply)) else None

    def _commands_to_reach(self, game: list[str]) -> list[str]:
        held = self._held if self._process else []
        shared = len(list(takewhile(bool, map(eq, held, game))))
        if shared:
            back = ["undo"] * (len(held) - shared)
        else:
            # Without "new", it may take the FEN for a pass in the last game. And a move straight after
            # "setboard" frees the position that it is made in, unless some search has come between.
            back = ["new", "force", "perft 1", f"setboard {game[0]}", "perft 1"]
        return [*back, *(f"usermove {self._spelled(move)}" for move in game[shared or 1 :])]

    def _spelled(self, move: str) -> str:
        """XBoard counts from 0 on a board of ten ranks."""
        return re.sub(r"\d+", lambda rank: str(int(rank[0]) - 1), move) if self.size[1] == MAX_RANKS else move

    def _start(self) -> None:
        super()._start()
        reply = self._ask(f"xboard\nvariant {VARIANT}\nforce\nping", "pong")
        self.betza_by_piece = {letter.lower(): betza for letter, betza in _PIECE.findall(reply)}


@cache
def require_recent_engine(settings: EngineSettings) -> None:
    """Refuse a binary that misses a repetition in plain chess, as Fairy-Stockfish 11.1 does."""
    if not settings.path:
        return
    with XBoardClient(Definition(name="chess", base="chess", options={}), settings) as referee:
        if not referee.result(referee.start_fen, ["g1f3", "g8f6", "f3g1", "f6g8"] * 2):
            raise DaydreamError(
                f'engine.path: "{settings.path}" is {referee.version}, which is too old: it cannot tell a '
                "repetition. Name a newer Fairy-Stockfish, or set engine.path to null to use the bundled one."
            )
