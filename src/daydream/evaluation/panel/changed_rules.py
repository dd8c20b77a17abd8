"""Asks a dreamer for moves where its rule set and chess disagree, and writes changed_rules.json."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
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
from daydream.evaluation.panel.disagreements import Disagreement, find_disagreements, is_on_chess_board
from daydream.evaluation.panel.templates import with_fen_template
from daydream.model.loading import open_dreamer
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.prompts import with_rules
from daydream.model.protocol import AnyDreamer, greedy_attempts
from daydream.model.sampling import Sample
from daydream.near_misses.answers import read_legal_move
from daydream.results.panel import ChangedRuleQuestion, ChangedRules, DisputedMoveScore, RuleOutcome
from daydream.results.statistics import share_right
from daydream.settings import EngineSettings
from daydream.util.errors import DaydreamError


def why_no_changed_rules(dreamer: AnyDreamer) -> str | None:
    """Return why this test cannot be run on a dreamer, or None if it can."""
    rules = dreamer.rules
    if rules.is_standard_chess:
        return "The rules are chess's own. Give a variant, as with --rules torpedo."
    if not is_on_chess_board(rules):
        return f"{rules.name} is not played on chess's board, so the two share no position."
    if isinstance(dreamer, OutsideDreamer) and _reads_words(dreamer) and not dreamer.prompter.rule_text:
        return (
            f"Daydream has no wording for {rules.name}. "
            "Say how it differs from chess with --rule-text, or the tier's outside.rule_text."
        )
    if not find_disagreements(rules):
        return f"No position was found in which {rules.name} and chess disagree about the best move."
    return None


def write_changed_rules(tier: str, model: Path, out: Path, engine: EngineSettings) -> None:
    """Run the test on the model in the folder `model`, and write changed_rules.json to `out`."""
    dreamer = open_dreamer(model, engine)
    if reason := why_no_changed_rules(dreamer):
        raise DaydreamError(f"{out} cannot be made. {reason}")
    run_changed_rules(tier, dreamer).write(out)


def run_changed_rules(tier: str, dreamer: AnyDreamer) -> ChangedRules:
    """Ask once in each position. A model that reads words is told the rule, and is given the FEN."""
    positions = find_disagreements(dreamer.rules)
    protocol: dict[str, Any] = {
        "temperature": 0,
        "positions": positions_key([each.here for each in positions]),
    }
    asked = dreamer
    if isinstance(dreamer, OutsideDreamer) and _reads_words(dreamer):
        asked = dreamer.asked_with(template=with_rules(with_fen_template(dreamer.prompter)))
        protocol |= {"template": asked.prompter.template, "rule_text": asked.prompter.rule_text}

    answered = []
    questions = []
    with single_torch_thread():
        for batch in in_batches(dreamer, "Changed rules", len(positions)):
            for position, sample in zip(positions[batch], _ask(asked, positions[batch]), strict=True):
                if answer := judge(position.here, sample):
                    question = ChangedRuleQuestion(
                        kind=position.kind,
                        moves=position.here.moves,
                        disputed=position.disputed,
                        answer=answer,
                        outcome=_outcome(position, sample),
                    )
                    answered.append(position)
                    questions.append(question)

    def score(kind: str, outcome: RuleOutcome) -> DisputedMoveScore | None:
        pairs = [pair for pair in zip(answered, questions, strict=True) if pair[0].kind == kind]
        played = share_right([(each.game_number, question.outcome == outcome) for each, question in pairs])
        if not played:
            return None
        return DisputedMoveScore(played=played, by_chance=fmean(each.chance for each, _ in pairs))

    return ChangedRules(
        **shared_keys(tier, dreamer, "The changed rules", protocol),
        recites=score("forbidden", "recited"),
        finds=score("new", "found"),
        answers=score_answers([each.answer for each in questions], [each.game_number for each in answered]),
        questions=questions,
    )


def _reads_words(dreamer: OutsideDreamer) -> bool:
    return dreamer.if_it_reads(with_fen_template(dreamer.prompter)) is not None


def _ask(dreamer: AnyDreamer, positions: Sequence[Disagreement]) -> list[Sample]:
    games = [position.here for position in positions]
    if not isinstance(dreamer, OutsideDreamer):
        return ask_greedily(dreamer, games)
    # The FEN is chess's where it can be. One without castling rights, say, would give the answer away.
    shown = [each.in_chess if each.in_chess.board == each.here.board else each.here for each in positions]
    return greedy_attempts(dreamer.decode_positions(games, shown), range(len(games)))


def _outcome(position: Disagreement, sample: Sample) -> RuleOutcome:
    if sample.move in position.here.legal:
        return "found" if position.kind == "new" and sample.move in position.disputed else "legal"
    move_in_chess = read_legal_move(position.in_chess, sample.written) if sample.written else sample.move
    only_chess_allows = move_in_chess in position.in_chess.legal and move_in_chess not in position.here.legal
    return "recited" if only_chess_allows else "illegal"
