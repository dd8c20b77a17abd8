"""The play page's table, with a dreamer as the rival."""

from dataclasses import replace

from pydantic import Field

from daydream.evaluation.turns import Attempt, take_turn
from daydream.model.description import sentence
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS
from daydream.model.sampling_options import SamplingOptions
from daydream.play.session import PlaySession, Request, Word, with_position
from daydream.reports.scenes import Scene
from daydream.util.seeds import stream

_FORGETTING = 0.5
_CHOICES = 5
_LOOKS = 512  # attempts, among which the likeliest moves are all but sure to be


class ReplyRequest(Request):
    game: int = Field(0, ge=0)
    dreaminess: float | None = Field(None, ge=0, le=1)
    forgetting: float | None = Field(None, ge=0, le=1)
    edits: dict[Word, Word | None] = Field({})


class MindRequest(Request):
    edits: dict[Word, Word | None] = Field({})


class DreamerSession(PlaySession):
    def __init__(self, dreamer: Dreamer, name: str, knobs: SamplingOptions) -> None:
        super().__init__(dreamer.rules, name, f"Daydream {name}", dreamer.hash)
        self._dreamer = dreamer
        self._knobs = knobs

    def page(self) -> str:
        description = self._dreamer.description
        setup = {
            "dreams": True,
            "knobs": {"dreaminess": self._knobs.dreaminess, "forgetting": self._first_forgetting()},
            "sampling": self._knobs.softening,
        }
        return self._page(description["kind"], sentence(description), setup)

    def warm_up(self) -> None:
        self._dreamer.sample([], forgetting=self._first_forgetting())

    def reply(self, body: bytes) -> Scene:
        request = ReplyRequest.model_validate_json(body)
        narrator = self._going_on(request.moves)
        knobs = replace(
            self._knobs, **request.model_dump(include={"dreaminess", "forgetting"}, exclude_none=True)
        )
        sampling = knobs.sampling(self._dreamer, request.edits)
        random = stream(knobs.seed, "play", request.game, len(request.moves))
        turn = take_turn(self._dreamer, narrator.game, sampling, knobs.resample_cap, random)
        return with_position(narrator.play(turn, [edit.square for edit in sampling.edits]), narrator)

    def mind(self, body: bytes) -> Scene:
        request = MindRequest.model_validate_json(body)
        narrator = self._going_on(request.moves)
        sampling = self._dreamer.sampling(temperature=1, edits=request.edits)
        random = stream(0, "mind")
        mind = self._dreamer.memory("take edits").mind(request.moves, 1)
        cursor, rows, [belief] = mind.believe([0], sampling, [random])
        [draws] = cursor.sample(rows, random.random((1, _LOOKS, UNIFORMS)), sampling)
        distinct = {draw.move: draw for draw in draws}.values()
        best = sorted(distinct, key=lambda draw: -(draw.probability or 0))[:_CHOICES]
        edited = [edit.square for edit in sampling.edits]
        return {
            "choices": [
                narrator.ends(move) | {"legal": True, "probability": probability}
                if move in narrator.game.legal
                else narrator.miss(Attempt(move, False, probability, belief), 1, edited) | {"legal": False}
                for move, probability, *_ in best
            ]
        }

    def _first_forgetting(self) -> float | None:
        """Where the page's slider starts, if it has one. Any other option that is given stands alone."""
        if not self._dreamer.has_beliefs:
            return None
        if self._knobs.forgetting is not None:
            return self._knobs.forgetting
        if self._knobs != SamplingOptions(self._knobs.seed):
            return 0
        return _FORGETTING
