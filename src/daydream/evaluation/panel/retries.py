"""Measures whether it helps a model to be told why its move was illegal, and writes retries.json.

Each illegal answer of the panel is retried three times, each time afresh. One retry is told nothing, one is
told what it tried, and one is also told why that failed. The three share their position and their seed.
"""

from pathlib import Path

from daydream.evaluation.panel.asking import in_batches, judge, shared_keys
from daydream.game.games import new_game
from daydream.model.loading import open_dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer
from daydream.model.sampling import UNIFORMS_PER_ATTEMPT
from daydream.near_misses.answers import WrittenAnswer
from daydream.results.gate import Told
from daydream.results.panel import JudgedAnswer, Panel, RetriedQuestion, Retries
from daydream.results.statistics import paired_difference, share_right
from daydream.settings import EngineSettings
from daydream.settings.protocols import FEEDBACK_WITH_ATTEMPT, FEEDBACK_WITH_REASON
from daydream.util.errors import DaydreamError
from daydream.util.seeds import stream

FEEDBACK_BY_TOLD: dict[Told, str | None] = {
    "nothing": None,
    "attempt": FEEDBACK_WITH_ATTEMPT,
    "reason": FEEDBACK_WITH_REASON,
}
# A greedy retry that is told nothing would only repeat itself, so all retries are sampled.
_TEMPERATURE = 0.9


def why_no_retries(dreamer: AnyDreamer) -> str | None:
    """Return why this test cannot be run on a dreamer, or None if it can."""
    if isinstance(dreamer, OutsideDreamer) and dreamer.if_it_reads(f"{FEEDBACK_WITH_REASON} {{moves}}"):
        return None
    return "This model reads only moves, so it cannot be told why an attempt failed."


def write_retries(tier: str, model: Path, panel: Path, out: Path, engine: EngineSettings) -> None:
    """Retry the failures in the file `panel`, and write retries.json to `out`."""
    dreamer = open_dreamer(model, engine)
    if reason := why_no_retries(dreamer):
        raise DaydreamError(f"{reason} Leave out {out.name}.")
    run_retries(tier, dreamer, Panel.read(panel)).write(out)


def run_retries(tier: str, dreamer: AnyDreamer, panel: Panel) -> Retries:
    """Retry the panel's illegal answers: those with the FEN, or else those with the moves alone."""
    assert isinstance(dreamer, OutsideDreamer)
    template = panel.protocol.get("template_with_fen")
    answers = [question.with_fen if template else question.moves_alone for question in panel.questions]
    template = template or panel.protocol["template"]
    failures = [
        (
            new_game(dreamer.rules).extend(question.moves),
            WrittenAnswer(answer.attempt, dreamer.prompter.in_san),
        )
        for question, answer in zip(panel.questions, answers, strict=True)
        if answer and not answer.legal
    ]
    uniforms = stream(0, "panel retries").random((len(failures), 1, UNIFORMS_PER_ATTEMPT))

    retries: list[dict[Told, JudgedAnswer]] = [{} for _ in failures]
    for batch in in_batches(dreamer, "Retries", len(failures)):
        games = [game for game, _ in failures[batch]]
        rejected = {row: [answer] for row, (_, answer) in enumerate(failures[batch])}
        for told, feedback in FEEDBACK_BY_TOLD.items():
            state = dreamer.asked_with(template=template, feedback=feedback).decode_positions(games)
            samples = state.retrying(rejected).sample(
                range(len(games)), uniforms[batch], dreamer.sampling(_TEMPERATURE)
            )
            for game, [sample], by_told in zip(games, samples, retries[batch], strict=True):
                if retry := judge(game, sample):
                    by_told[told] = retry

    questions = [
        RetriedQuestion(moves=game.moves, attempt=answer.text, retries=by_told)
        for (game, answer), by_told in zip(failures, retries, strict=True)
        if len(by_told) == len(FEEDBACK_BY_TOLD)
    ]
    recovered = {}
    for told in FEEDBACK_BY_TOLD:
        if share := share_right([(row, each.retries[told].legal) for row, each in enumerate(questions)]):
            recovered[told] = share
    without_reason = [each.retries["attempt"].legal for each in questions]
    with_reason = [each.retries["reason"].legal for each in questions]
    protocol = {"temperature": _TEMPERATURE, "positions": panel.protocol["positions"], "template": template}
    return Retries(
        **shared_keys(tier, dreamer, "The retries", protocol),
        recovered=recovered,
        gain_from_reason=paired_difference(without_reason, with_reason) if questions else None,
        questions=questions,
    )
