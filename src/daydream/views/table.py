"""What the play page may ask for. Each request carries its moves, so tabs cannot disturb each other."""

import json
from dataclasses import replace
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from daydream._errors import DaydreamError
from daydream._seeds import stream
from daydream.dream.turns import Attempt, take_turn
from daydream.game.pgn import write_game
from daydream.model.dreamer import Dreamer
from daydream.model.kinds import sentence
from daydream.model.sampling import UNIFORMS
from daydream.views.knobs import PROTOCOL, Knobs
from daydream.views.scenes import Narrator, Scene
from daydream.views.templates import render_stage

Word = Annotated[str, Field(max_length=8)]
_FORGETTING = 0.5
_CHOICES = 5
_LOOKS = 512  # attempts, among which the likeliest moves are all but sure to be


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)
    moves: list[Word] = Field(max_length=4000)


class MoveRequest(Request):
    move: Word


class ReplyRequest(Request):
    game: int = Field(0, ge=0)
    dreaminess: float | None = Field(None, ge=0, le=1)
    forgetting: float | None = Field(None, ge=0, le=1)
    edits: dict[Word, Word | None] = {}


class MindRequest(Request):
    edits: dict[Word, Word | None] = {}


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
            "sampling": self._knobs.softening,
            "forgetting": self._first_forgetting(),
            "watch_plies": PROTOCOL.max_plies,
        }
        return render_stage(
            "play.html", self._name, self._dreamer.rules, sentence(self._dreamer.description), setup
        )

    def warm_up(self) -> None:
        """So that the first real reply waits for no compiling or calibrating."""
        self.reply(json.dumps({"moves": [], "forgetting": self._first_forgetting()}).encode())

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
        knobs = replace(knobs, **request.model_dump(include={"dreaminess", "forgetting"}, exclude_none=True))
        sampling = knobs.sampling(self._dreamer, request.edits)
        random = stream(knobs.seed, "play", request.game, len(request.moves))
        turn = take_turn(self._dreamer, narrator.game, sampling, knobs.resample_cap, random)
        ply = narrator.play(turn, [edit.square for edit in sampling.edits])
        return {"ply": ply, "position": _position(narrator)}

    def mind(self, body: bytes) -> Scene:
        """The moves that the dreamer likes best for the side to move, with its memory edited."""
        request = MindRequest.model_validate_json(body)
        narrator = self._going_on(request.moves)
        sampling = self._dreamer.sampling(temperature=1, edits=request.edits)
        random = stream(0, "mind")
        mind = self._dreamer.memory("take edits").mind(request.moves, 1)
        cursor, rows, [belief] = mind.believe([0], sampling, [random])
        [draws] = cursor.draw(rows, random.random((1, _LOOKS, UNIFORMS)), sampling)
        distinct = {draw.move: draw for draw in draws}.values()
        best = sorted(distinct, key=lambda draw: -(draw.probability or 0))[:_CHOICES]
        edited = [edit.square for edit in sampling.edits]
        return {
            "choices": [
                narrator.ends(move) | {"legal": True, "probability": probability}
                if move in narrator.game.legal
                else narrator.miss(Attempt(move, False, probability, belief), 1, edited) | {"legal": False}
                for move, probability, _ in best
            ]
        }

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

    def _first_forgetting(self) -> float | None:
        """Where the page's slider starts, if it has one. Any other option that is given stands alone."""
        if not self._dreamer.has_beliefs:
            return None
        if self._knobs.forgetting is not None:
            return self._knobs.forgetting
        if self._knobs != Knobs(self._knobs.seed):
            return 0
        return _FORGETTING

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
