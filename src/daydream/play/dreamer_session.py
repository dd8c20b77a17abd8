"""The play page's session when the opponent is a dreamer."""

from dataclasses import replace

from pydantic import Field

from daydream.evaluation.turns import Attempt, take_turn
from daydream.model.dreamer import Dreamer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT
from daydream.model.sampling_options import SamplingOptions
from daydream.play.session import GameRequest, PlaySession, ShortText, with_position
from daydream.reports.model_words import gate_in_words, how_it_was_made, what_it_is
from daydream.reports.serializer import PageData
from daydream.results.gate import Gate
from daydream.util.seeds import stream

_DEFAULT_FORGETTING = 0.5
_CHOICES_SHOWN = 5
_SAMPLES_FOR_CHOICES = 512  # Among so many attempts, the likeliest moves are all but sure to be.


class EditsRequest(GameRequest):
    """A request with edits to the dreamer's memory, as `Dreamer.sample` takes them."""

    edits: dict[ShortText, ShortText | None] = Field({})


class DreamerReplyRequest(EditsRequest):
    """A request for the dreamer's turn."""

    game: int = Field(0, ge=0)  # This number varies the seed from game to game.
    dreaminess: float | None = Field(None, ge=0, le=1)
    forgetting: float | None = Field(None, ge=0, le=1)


class DreamerSession(PlaySession):
    def __init__(
        self, dreamer: Dreamer, name: str, options: SamplingOptions, gate: Gate | None = None
    ) -> None:
        """The page quotes the `gate`, unless that judged other weights than the dreamer's."""
        super().__init__(dreamer.rules, name, f"Daydream {name}", dreamer.hash)
        self._dreamer = dreamer
        self._options = options
        self._gate = gate if gate and gate.model_sha256 == dreamer.hash else None

    def page(self) -> str:
        description = self._dreamer.description
        setup = {
            "dreams": True,
            "sliders": {"dreaminess": self._options.dreaminess, "forgetting": self._initial_forgetting()},
            "sampling": self._options.softening,
        }
        introduction = f"{what_it_is(description)} {gate_in_words(self._gate)}"
        return self._page(description.kind, introduction, how_it_was_made(description), setup)

    def warm_up(self) -> None:
        self._dreamer.sample([], forgetting=self._initial_forgetting())

    def reply(self, body: bytes) -> PageData:
        request = DreamerReplyRequest.model_validate_json(body)
        serializer = self._unfinished_game(request.moves)
        from_sliders = request.model_dump(include={"dreaminess", "forgetting"}, exclude_none=True)
        options = replace(self._options, **from_sliders)
        sampling = options.sampling(self._dreamer, request.edits)
        random = stream(options.seed, "play", request.game, len(request.moves))
        turn = take_turn(self._dreamer, serializer.game, sampling, options.resample_cap, random)
        return with_position(serializer.play(turn, [edit.square for edit in sampling.edits]), serializer)

    def mind(self, body: bytes) -> PageData:
        request = EditsRequest.model_validate_json(body)
        serializer = self._unfinished_game(request.moves)
        sampling = self._dreamer.sampling(temperature=1, edits=request.edits)
        random = stream(0, "mind")
        decoder = self._dreamer.memory("take edits").belief_decoder(request.moves, 1)
        decode_state, rows, [belief] = decoder.believe([0], sampling, [random])
        uniforms = random.random((1, _SAMPLES_FOR_CHOICES, UNIFORMS_PER_ATTEMPT))
        [samples] = decode_state.sample(rows, uniforms, sampling)
        distinct = {sample.move: sample for sample in samples}.values()
        likeliest = sorted(distinct, key=lambda sample: -(sample.probability or 0))[:_CHOICES_SHOWN]

        edited = [edit.square for edit in sampling.edits]
        choices = []
        for sample in likeliest:
            is_legal = sample.move in serializer.game.legal
            if is_legal:
                choice = serializer.move_squares(sample.move) | {"probability": sample.probability}
            else:
                choice = serializer.near_miss(
                    Attempt(sample.move, False, sample.probability, belief), 1, edited
                )
            choices.append(choice | {"legal": is_legal})
        return {"choices": choices}

    def _initial_forgetting(self) -> float | None:
        """Return where the page's slider starts, or None if the model cannot forget.

        A user who gave another sampling option gets that option alone, with no forgetting.
        """
        if not self._dreamer.has_beliefs:
            return None
        if self._options.forgetting is not None:
            return self._options.forgetting
        if self._options != SamplingOptions(self._options.seed):
            return 0
        return _DEFAULT_FORGETTING
