"""What the play page may ask for. Each request carries its moves, so tabs cannot disturb each other."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from daydream._errors import DaydreamError
from daydream._seeds import stream
from daydream.dream.turns import take_turn
from daydream.game.pgn import write_game
from daydream.model.dreamer import Dreamer
from daydream.views.knobs import PROTOCOL, Knobs
from daydream.views.scenes import Narrator, Scene
from daydream.views.templates import render_stage

Word = Annotated[str, Field(max_length=8)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    moves: list[Word] = Field(max_length=4000)


class MoveRequest(Request):
    move: Word


class ReplyRequest(Request):
    game: int = Field(0, ge=0)
    dreaminess: float | None = Field(None, ge=0, le=1)


class PgnRequest(Request):
    side: Literal["white", "black", "watch"] = "white"
    near_misses: list[list[Word]] = []  # by ply


class Table:
    """A dreamer that waits for an opponent. For one thread at a time."""

    def __init__(self, dreamer: Dreamer, name: str, knobs: Knobs) -> None:
        self._dreamer, self._name, self._knobs = dreamer, name, knobs
        self._narrator = Narrator(dreamer.rules)

    def page(self) -> str:
        setup = {
            "start": _position(self._after([])),
            "dreaminess": self._knobs.dreaminess,
            "sampling": str(self._knobs),
            "watch_plies": PROTOCOL.max_plies,
        }
        return render_stage("play.html", self._name, self._dreamer.rules, self._dreamer.description, setup)

    def move(self, body: bytes) -> Scene:
        """The person's move."""
        request = MoveRequest.model_validate_json(body)
        narrator = self._going_on(request.moves)
        if request.move not in narrator.game.legal:
            sentence = narrator.explain(request.move).sentence
            raise DaydreamError(f"{request.move} is not legal: {sentence}.")
        return {"ply": narrator.play(request.move), "position": _position(narrator)}

    def reply(self, body: bytes) -> Scene:
        """The dreamer's turn."""
        request = ReplyRequest.model_validate_json(body)
        narrator, knobs = self._going_on(request.moves), self._knobs
        if request.dreaminess is not None:
            knobs = replace(knobs, dreaminess=request.dreaminess)
        random = stream(knobs.seed, "play", request.game, len(request.moves))
        turn = take_turn(
            self._dreamer, narrator.game, knobs.sampling(self._dreamer), knobs.resample_cap, random
        )
        return {"ply": narrator.play(turn), "position": _position(narrator)}

    def pgn(self, body: bytes) -> dict[str, Any]:
        request = PgnRequest.model_validate_json(body)
        outcome = self._after(request.moves).game.outcome()
        tags = {"Event": "Daydream", "Date": f"{date.today():%Y.%m.%d}"}
        for side in ("White", "Black"):
            tags[side] = "You" if request.side == side.lower() else f"Daydream {self._name}"
        comments = {
            ply: "near-misses: " + " ".join(miss or "(nothing)" for miss in misses)
            for ply, misses in enumerate(request.near_misses)
            if misses
        }
        result = outcome.result if outcome else "*"
        return {"pgn": write_game(self._dreamer.rules, request.moves, result, tags, comments)}

    def _after(self, moves: list[str]) -> Narrator:
        """A request mostly carries on from the last, which spares replaying a game that the engine serves."""
        known = self._narrator.game.moves
        if moves[: len(known)] != known:
            self._narrator = Narrator(self._dreamer.rules)
        for move in moves[len(self._narrator.game.moves) :]:
            self._narrator.push(move)
        return self._narrator

    def _going_on(self, moves: list[str]) -> Narrator:
        narrator = self._after(moves)
        if outcome := narrator.game.outcome():
            raise DaydreamError(f"The game has ended by {outcome.ending.replace('_', ' ')}. Begin a new one.")
        return narrator


def _position(narrator: Narrator) -> Scene:
    game = narrator.game
    outcome, parsed = game.outcome(), {text: game.rules.grid.parse(text) for text in game.legal}
    return narrator.position() | {
        "legal": [{"move": text, **move._asdict()} for text, move in parsed.items() if move],
        "outcome": outcome._asdict() if outcome else None,
    }
