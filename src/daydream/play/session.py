"""Answers the play page's requests. Each request carries all its moves, so tabs cannot disturb each other."""

from abc import ABC, abstractmethod
from collections import defaultdict
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from daydream.game.games import Game
from daydream.game.pgn import write_game
from daydream.game.rules import Rules
from daydream.game.san import castling_side
from daydream.play.typed_moves import read_typed
from daydream.reports.serializer import GameSerializer, PageData
from daydream.reports.templates import render_board_page
from daydream.settings import HarnessSettings
from daydream.util.errors import DaydreamError
from daydream.util.files import fingerprint

ShortText = Annotated[str, Field(max_length=8)]


class GameRequest(BaseModel):
    """The body of a request about the game with these moves."""

    model_config = ConfigDict(extra="forbid", strict=True)
    moves: list[ShortText] = Field(max_length=4000)


class ReadRequest(GameRequest):
    text: str


class MoveRequest(GameRequest):
    move: ShortText


class PgnRequest(GameRequest):
    side: Literal["white", "black", "watch", "both"] = "white"
    near_misses: list[list[ShortText]] = []  # by ply
    forced: list[int] = []  # the plies, counted from 0, at which a random move was played for the model
    taken_over_at: int = Field(0, ge=0)  # The opponent played both sides for so many plies.


class PlaySession(ABC):
    """One rule set and one opponent. Each method that takes a `body` is a route of the API, and has its name.

    Only one thread may use a session at a time.
    """

    subject = "model"  # Messages use this word for what the command was told to play.

    def __init__(self, rules: Rules, name: str, opponent: str, identity: str) -> None:
        """`opponent` is the opponent's name in a PGN, and `identity` tells it from others of that name."""
        self.rules = rules
        self.name = name
        self.key = fingerprint([rules.key, rules.start_fen, identity])
        self._opponent_name = opponent
        self._serializer: GameSerializer | None = None

    @abstractmethod
    def page(self) -> str:
        """Return the page's HTML."""

    @abstractmethod
    def warm_up(self) -> None:
        """Compile and calibrate whatever the first reply would otherwise wait for."""

    @abstractmethod
    def reply(self, body: bytes) -> PageData:
        """Play the opponent's turn."""

    @abstractmethod
    def mind(self, body: bytes) -> PageData:
        """Return the opponent's likeliest moves for the side to move, with its memory edited."""

    def close(self) -> None:  # noqa: B027 (Most opponents hold nothing.)
        """End whatever the opponent has running."""

    def position(self, body: bytes) -> PageData:
        return {
            "position": _describe_position(
                self._serializer_after(GameRequest.model_validate_json(body).moves)
            )
        }

    def read(self, body: bytes) -> PageData:
        """Return the legal move that a person has typed, or all the promotions that the text leaves open."""
        request = ReadRequest.model_validate_json(body)
        game = self._unfinished_game(request.moves).game
        return {"moves": _describe_moves(game, read_typed(game, request.text))}

    def move(self, body: bytes) -> PageData:
        """Play the person's move."""
        request = MoveRequest.model_validate_json(body)
        serializer = self._unfinished_game(request.moves)
        if request.move not in serializer.game.legal:
            sentence = serializer.explain(request.move).sentence
            raise DaydreamError(f"{request.move} is not legal: {sentence}.")
        return with_position(serializer.play(request.move), serializer)

    def pgn(self, body: bytes) -> PageData:
        request = PgnRequest.model_validate_json(body)
        outcome = self._serializer_after(request.moves).game.outcome()
        tags = {"Event": "Daydream", "Date": f"{date.today():%Y.%m.%d}"}
        if request.side != "both":
            tags |= {side: self._player_name(side, request) for side in ("White", "Black")}
        comments = self._comments(request)
        result = outcome.result if outcome else "*"
        return {"pgn": write_game(self.rules, request.moves, result, tags, comments)}

    def _player_name(self, side: str, request: PgnRequest) -> str:
        """Name whoever made a side's moves. After a take-over, that may be both players in turn."""
        if request.side != side.lower():
            return self._opponent_name
        first_ply = 0 if side == "White" else 1
        if request.taken_over_at <= first_ply:
            return "You"
        if len(request.moves) <= request.taken_over_at:
            return self._opponent_name
        return f"{self._opponent_name}, then You"

    def _comments(self, request: PgnRequest) -> dict[int, str]:
        notes_by_ply = defaultdict(list)
        for ply, misses in enumerate(request.near_misses):
            if misses:
                notes_by_ply[ply].append("near-misses: " + " ".join(miss or "(nothing)" for miss in misses))
        for ply in request.forced:
            notes_by_ply[ply].append("forced: no attempt was legal, so this is a random move")
        if request.taken_over_at:
            notes_by_ply[request.taken_over_at].append(f"You take over from {self._opponent_name}")
        return {ply: "; ".join(notes) for ply, notes in notes_by_ply.items()}

    def _page(self, kind: str, introduction: str, about: str, setup: PageData) -> str:
        """Render the page. It opens with the `introduction`, and has `about` among its options."""
        shared = {
            "table": self.key,
            "opening": GameSerializer(self.rules).position(),
            "watch_plies": HarnessSettings().max_plies,
        }
        return render_board_page(
            "play/play.html",
            self.name,
            self.rules,
            about,
            shared | setup,
            kind=kind,
            introduction=introduction,
        )

    def _serializer_after(self, moves: list[str]) -> GameSerializer:
        """Return the game after these moves.

        The last request's game is carried on if it can be, to save a replay.
        """
        serializer = self._serializer
        if serializer is None or moves[: len(serializer.game.moves)] != serializer.game.moves:
            serializer = self._serializer = GameSerializer(self.rules)
        for move in moves[len(serializer.game.moves) :]:
            serializer.push(move)
        return serializer

    def _unfinished_game(self, moves: list[str]) -> GameSerializer:
        """Return the game after these moves, or raise DaydreamError if it has ended."""
        serializer = self._serializer_after(moves)
        if outcome := serializer.game.outcome():
            how = (
                f"a rule of {self.rules.name}"
                if outcome.ending == "variant_end"
                else outcome.ending.replace("_", " ")
            )
            raise DaydreamError(f"The game has ended by {how}. Begin a new one.")
        return serializer


def with_position(ply: PageData, serializer: GameSerializer) -> PageData:
    """Return the answer to a request that has just played this ply."""
    return {"ply": ply, "position": _describe_position(serializer)}


def _describe_position(serializer: GameSerializer) -> PageData:
    game = serializer.game
    outcome = game.outcome()
    return serializer.position() | {
        "legal": _describe_moves(game, game.legal),
        "outcome": serializer.outcome(*outcome) if outcome else None,
    }


def _describe_moves(game: Game, legal: list[str]) -> list[PageData]:
    parsed = {text: game.rules.grid.parse(text) for text in legal}
    return [
        {"move": text, **move._asdict(), "wing": castling_side(game, move)}
        for text, move in parsed.items()
        if move
    ]
