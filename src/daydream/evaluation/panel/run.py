"""Asks the panel's positions, with the moves alone and with the FEN, and writes panel.json."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from daydream.evaluation.harness import single_torch_thread
from daydream.evaluation.panel.asking import (
    ask_greedily,
    in_batches,
    judge,
    positions_key,
    score_answers,
    shared_keys,
)
from daydream.evaluation.panel.positions import panel_positions
from daydream.evaluation.panel.templates import moves_alone_template, with_fen_template
from daydream.game.games import new_game
from daydream.model.loading import open_dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.protocol import AnyDreamer
from daydream.results.exam import Unavailable
from daydream.results.gate import NON_MOVES
from daydream.results.panel import JudgedAnswer, Panel, PanelDiagnosis, PanelQuestion, PanelScores
from daydream.results.statistics import paired_difference, share_right
from daydream.settings import EngineSettings

_READS_NO_FEN = Unavailable(unavailable="this model reads only moves")


def write_panel(tier: str, model: Path, out: Path, engine: EngineSettings) -> None:
    """Ask the panel of the model in the folder `model`, and write panel.json to `out`."""
    run_panel(tier, open_dreamer(model, engine)).write(out)


def run_panel(tier: str, dreamer: AnyDreamer) -> Panel:
    """Ask each position once with the moves alone, and once with the FEN if the model can read one."""
    positions = panel_positions(dreamer.rules)
    games = [new_game(dreamer.rules).extend(position.moves) for position in positions]
    protocol: dict[str, Any] = {"temperature": 0, "positions": positions_key(games)}
    from_moves = dreamer
    from_fen = None
    if isinstance(dreamer, OutsideDreamer) and dreamer.takes_prompts:
        protocol["template"] = moves_alone_template(dreamer.prompter)
        from_moves = dreamer.asked_with(template=protocol["template"])
        if from_fen := dreamer.if_it_reads(with_fen_template(dreamer.prompter)):
            protocol["template_with_fen"] = from_fen.prompter.template

    moves_alone: list[JudgedAnswer | None] = [None] * len(games)
    with_fen: list[JudgedAnswer | None] = [None] * len(games)
    with single_torch_thread():
        for batch in in_batches(dreamer, "Panel", len(games)):
            moves_alone[batch] = map(judge, games[batch], ask_greedily(from_moves, games[batch]))
            if from_fen:
                with_fen[batch] = map(judge, games[batch], ask_greedily(from_fen, games[batch]))

    topics = [position.topic for position in positions]
    return Panel(
        **shared_keys(tier, dreamer, "The panel", protocol),
        moves_alone=_score(topics, moves_alone),
        with_fen=_score(topics, with_fen) if from_fen else _READS_NO_FEN,
        diagnosis=_diagnose(moves_alone, with_fen),
        questions=[
            PanelQuestion(topic=topic, moves=game.moves, moves_alone=first, with_fen=second)
            for topic, game, first, second in zip(topics, games, moves_alone, with_fen, strict=True)
        ],
    )


def _score(topics: Sequence[str], answers: Sequence[JudgedAnswer | None]) -> PanelScores:
    given = {number: answer for number, answer in enumerate(answers) if answer}
    by_topic = {}
    for topic in dict.fromkeys(topics):
        outcomes = [(number, answer.legal) for number, answer in given.items() if topics[number] == topic]
        if share := share_right(outcomes):
            by_topic[topic] = share
    return PanelScores(**dict(score_answers(list(given.values()), list(given))), by_topic=by_topic)


def _diagnose(
    moves_alone: Sequence[JudgedAnswer | None], with_fen: Sequence[JudgedAnswer | None]
) -> PanelDiagnosis | None:
    pairs = [(first, second) for first, second in zip(moves_alone, with_fen, strict=True) if first and second]
    if not pairs:
        return None
    counts = Counter(
        (first.legal, second.legal)
        for first, second in pairs
        if first.reason not in NON_MOVES and second.reason not in NON_MOVES
    )
    return PanelDiagnosis(
        gain=paired_difference([first.legal for first, _ in pairs], [second.legal for _, second in pairs]),
        lost_track=counts[False, True],
        broke_rule_in_sight=counts[False, False],
        misled_by_fen=counts[True, False],
        legal_both_times=counts[True, True],
        undecided=len(pairs) - counts.total(),
    )
