"""The play page's session when there is no model, and the opponent is the engine. It does not load torch."""

import threading
from contextlib import ExitStack

from pydantic import Field

from daydream.game.games import new_game
from daydream.game.opponents import Opponent, open_opponent
from daydream.game.rules import Backend, Rules
from daydream.play.session import GameRequest, PlaySession, with_position
from daydream.reports.serializer import PageData
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

_LEVELS = [
    (1, 0),
    (2, 1),
    (4, 3),
    (5, 6),
    (6, 10),
    (8, 14),
    (10, 18),
    (12, 20),
]  # Each is a depth and a skill.
_FIRST_LEVEL = 3


class EngineReplyRequest(GameRequest):
    """A request for the engine's move."""

    game: int = Field(0, ge=0)
    level: int = Field(_FIRST_LEVEL, ge=1, le=len(_LEVELS))


class EngineSession(PlaySession):
    subject = "rule set"

    def __init__(self, rules: Rules, settings: EngineSettings, seed: int) -> None:
        opponent_name = (
            "Fairy-Stockfish" if rules.backend is not Backend.GENERATOR_ONLY else "Daydream alpha-beta"
        )
        super().__init__(rules, rules.name, opponent_name, "engine")
        self._settings = settings
        self._seed = seed
        self._open_processes = ExitStack()
        self._opponent_by_level: dict[int, Opponent] = {}  # It holds one at most, as each is a process.

    def page(self) -> str:
        introduction = (
            f"Play {self.name} against the chess engine {self._opponent_name}, "
            "or against another person at this screen."
        )
        setup = {"dreams": False, "sliders": {"level": _FIRST_LEVEL}, "levels": len(_LEVELS)}
        return self._page("no model", introduction, "", setup)

    def warm_up(self) -> None:
        """Our own search is slow to compile, and a game between two people need not wait for it."""
        if self.rules.backend is Backend.GENERATOR_ONLY:
            threading.Thread(target=self._search_once, daemon=True).start()

    def reply(self, body: bytes) -> PageData:
        request = EngineReplyRequest.model_validate_json(body)
        serializer = self._unfinished_game(request.moves)
        opponent = self._opponent(request.level)
        opponent.new_game()
        move = opponent.choose(serializer.game, stream(self._seed, "play", request.game, len(request.moves)))
        return with_position(serializer.play(move), serializer)

    def mind(self, body: bytes) -> PageData:
        raise DaydreamError("The engine has no memory to edit. Start daydream play with a MODEL.")

    def close(self) -> None:
        self._opponent_by_level.clear()
        self._open_processes.close()

    def _opponent(self, level: int) -> Opponent:
        if level not in self._opponent_by_level:
            self.close()
            opened = open_opponent(self.rules, self._settings, *_LEVELS[level - 1])
            self._opponent_by_level[level] = self._open_processes.enter_context(opened)
        return self._opponent_by_level[level]

    def _search_once(self) -> None:
        with open_opponent(self.rules, self._settings, *_LEVELS[0]) as opponent:
            opponent.choose(new_game(self.rules), stream(self._seed, "warm"))
