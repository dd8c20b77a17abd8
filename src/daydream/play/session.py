"""What the play page may ask for. Each request carries its moves, so tabs cannot disturb each other."""

from abc import ABC, abstractmethod
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from daydream.game.games import Game
from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.game.san import castling_side
from daydream.play.typed_moves import read_typed
from daydream.reports.scenes import GameSerializer, Scene
from daydream.reports.templates import render_stage
from daydream.settings import HarnessSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint

Word = Annotated[str, Field(max_length=8)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    moves: list[Word] = Field(max_length=4000)


class ReadRequest(Request):
    text: str


class MoveRequest(Request):
    move: Word


class PgnRequest(Request):
    side: Literal["white", "black", "watch", "both"] = "white"
    near_misses: list[list[Word]] = []  # by ply


class PlaySession(ABC):
    """A rule set, and a rival that waits for an opponent. For one thread at a time."""

    subject = "model"  # what the command was told to play

    def __init__(self, rules: Rules, name: str, rival: str, identity: str) -> None:
        """`rival` is its name in a PGN, and `identity` is what tells it from others of that name."""
        self.rules = rules
        self.name = name
        self.key = fingerprint([rules.key, rules.start_fen, identity])
        self._rival = rival
        self._narrator: GameSerializer | None = None

    @abstractmethod
    def page(self) -> str: ...

    @abstractmethod
    def warm_up(self) -> None:
        """So that the first real reply waits for no compiling or calibrating."""

    @abstractmethod
    def reply(self, body: bytes) -> Scene:
        """The rival's turn."""

    @abstractmethod
    def mind(self, body: bytes) -> Scene:
        """The moves that the rival likes best for the side to move, with its memory edited."""

    def close(self) -> None:  # noqa: B027 (most rivals hold nothing)
        """End whatever the rival has running."""

    def position(self, body: bytes) -> Scene:
        return {"position": _position(self._after(Request.model_validate_json(body).moves))}

    def read(self, body: bytes) -> Scene:
        """The legal move that a person has typed, or the promotions that it leaves open."""
        request = ReadRequest.model_validate_json(body)
        game = self._going_on(request.moves).game
        return {"moves": _described(game, read_typed(game, request.text))}

    def move(self, body: bytes) -> Scene:
        """The person's move."""
        request = MoveRequest.model_validate_json(body)
        narrator = self._going_on(request.moves)
        if request.move not in narrator.game.legal:
            sentence = narrator.explain(request.move).sentence
            raise DaydreamError(f"{request.move} is not legal: {sentence}.")
        return with_position(narrator.play(request.move), narrator)

    def pgn(self, body: bytes) -> Scene:
        request = PgnRequest.model_validate_json(body)
        outcome = self._after(request.moves).game.outcome()
        tags = {"Event": "Daydream", "Date": f"{date.today():%Y.%m.%d}"}
        if request.side != "both":
            tags |= {
                side: "You" if request.side == side.lower() else self._rival for side in ("White", "Black")
            }
        comments = {
            ply: "near-misses: " + " ".join(miss or "(nothing)" for miss in misses)
            for ply, misses in enumerate(request.near_misses)
            if misses
        }
        result = outcome.result if outcome else "*"
        return {"pgn": write_game(self.rules, request.moves, result, tags, comments)}

    def _page(self, kind: str, about: str, setup: Scene) -> str:
        shared = {
            "table": self.key,
            "opening": GameSerializer(self.rules).position(),
            "watch_plies": HarnessSettings().max_plies,
        }
        return render_stage("play/play.html", self.name, self.rules, about, shared | setup, kind=kind)

    def _after(self, moves: list[str]) -> GameSerializer:
        """A request mostly carries on from the last, which spares replaying a game that the engine serves."""
        narrator = self._narrator
        if narrator is None or moves[: len(narrator.game.moves)] != narrator.game.moves:
            narrator = self._narrator = GameSerializer(self.rules)
        for move in moves[len(narrator.game.moves) :]:
            narrator.push(move)
        return narrator

    def _going_on(self, moves: list[str]) -> GameSerializer:
        narrator = self._after(moves)
        if outcome := narrator.game.outcome():
            how = (
                f"a rule of {self.rules.name}"
                if outcome.ending == "variant_end"
                else outcome.ending.replace("_", " ")
            )
            raise DaydreamError(f"The game has ended by {how}. Begin a new one.")
        return narrator


def with_position(ply: Scene, narrator: GameSerializer) -> Scene:
    """The answer to a move that the narrator has just played."""
    return {"ply": ply, "position": _position(narrator)}


def _position(narrator: GameSerializer) -> Scene:
    game = narrator.game
    outcome = game.outcome()
    return narrator.position() | {
        "legal": _described(game, game.legal),
        "outcome": outcome._asdict() if outcome else None,
    }


def _described(game: Game, legal: list[str]) -> list[Scene]:
    parsed = {text: game.rules.grid.parse(text) for text in legal}
    return [
        {"move": text, **move._asdict(), "wing": castling_side(game, move)}
        for text, move in parsed.items()
        if move
    ]
