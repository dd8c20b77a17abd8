"""Tests the dreamer on one rule at a time, such as pins or en passant.

A *question* is a position from a random game in which one rule decides whether certain moves are legal. If
the rule forbids those moves, the dreamer should *avoid* them. If it allows them, the dreamer should *find*
them. In either case, its greedy move should be legal.

`game.movegen.situations` recognises these positions. It gives each such move a *tag*, which is the number
2 × rule + verdict, where the verdict is FORBIDS or ALLOWS.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from daydream.evaluation.exam.context import (
    ALLOWED_PROBABILITY,
    ILLEGAL_GREEDY_MOVE,
    NEEDS_PROBABILITIES,
    ExamContext,
    probability_in_words,
)
from daydream.game.games import GeneratorGame
from daydream.game.movegen.generator import generate, play
from daydream.game.movegen.jit import boxed, kernel, wide
from daydream.game.movegen.situations import ALLOWS, RULES, TAG_SHIFT, tag_bits, tag_moves
from daydream.game.movegen.tables import MAX_MOVES, POSITION, Record
from daydream.game.rules import Backend
from daydream.model.protocol import greedy_attempts
from daydream.model.sampling import PLAIN
from daydream.results.exam import RuleScores, Unavailable
from daydream.results.statistics import share_right

MAX_PLIES = 150
# The search ends after this many games in a row have added no question. It cannot wait until every rule has
# enough, because a rule set may lack a rule, such as castling.
MAX_FRUITLESS_GAMES = 1500
_TAG_COUNT = 2 * len(RULES)


class RuleQuestion(NamedTuple):
    """A position in which one rule forbids, or allows, certain moves."""

    rule: str
    verdict: int  # It is FORBIDS or ALLOWS.
    moves: list[str]  # The moves that the rule forbids or allows.
    legal: list[str]  # All the legal moves of the position.


def score_each_rule(exam: ExamContext) -> dict[str, RuleScores] | Unavailable:
    """Return the dreamer's scores for each rule that the rule set has."""
    if exam.dreamer.rules.backend is Backend.ENGINE:
        return Unavailable(unavailable="only the engine plays this rule set, and it names no rules")
    games, questions_by_game = find_questions(exam, max(1, exam.games // 2))
    has_probabilities = exam.dreamer.has_probabilities
    # For each rule, these hold each answer's game and whether the answer was right.
    legal: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    avoids: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    finds: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for positions in exam.visit("rule by rule", games, questions_by_game):
        numbers = positions.game_numbers
        questions = [questions_by_game[number][positions.ply] for number in numbers]
        samples = greedy_attempts(positions.state, positions.rows)
        for number, question, sample in zip(numbers, questions, samples, strict=True):
            if sample.failure:
                continue
            legal[question.rule].append((number, sample.move in question.legal))
            if sample.move not in question.legal:
                key = f"rule_by_rule.{question.rule}.legal"
                exam.keep_failure(key, games[number][: positions.ply], sample.move, ILLEGAL_GREEDY_MOVE)
        if not has_probabilities:
            continue
        scores = positions.state.score(positions.rows, [question.moves for question in questions], PLAIN)
        for number, question, probabilities in zip(numbers, questions, scores, strict=True):
            dreamer_allows = bool(probabilities.sum() >= ALLOWED_PROBABILITY)
            if question.verdict == ALLOWS:
                finds[question.rule].append((number, dreamer_allows))
            else:
                avoids[question.rule].append((number, not dreamer_allows))
            if dreamer_allows != (question.verdict == ALLOWS):
                _keep_misjudged_move(exam, games[number][: positions.ply], question, probabilities)
    return {
        rule: RuleScores(
            legal=share_right(legal[rule]),
            avoids=share_right(avoids[rule]) if has_probabilities else NEEDS_PROBABILITIES,
            finds=share_right(finds[rule]) if has_probabilities else NEEDS_PROBABILITIES,
        )
        for rule in RULES
        if legal[rule]
    }


def _keep_misjudged_move(
    exam: ExamContext, moves: list[str], question: RuleQuestion, probabilities: np.ndarray
) -> None:
    """Keep the likeliest of the moves that the dreamer wrongly allows, or wrongly overlooks."""
    likeliest = int(probabilities.argmax())
    chance = probability_in_words(probabilities[likeliest])
    if question.verdict == ALLOWS:
        measure = "finds"
        note = f"This move is legal, but the model gives it a probability of only {chance}."
    else:
        measure = "avoids"
        note = f"This move is illegal, but the model gives it a probability of {chance}."
    if len(question.moves) > 1:
        total = probability_in_words(probabilities.sum())
        note += f" All {len(question.moves)} such moves have {total} together."
    exam.keep_failure(f"rule_by_rule.{question.rule}.{measure}", moves, question.moves[likeliest], note)


def find_questions(exam: ExamContext, wanted: int) -> tuple[list[list[str]], list[dict[int, RuleQuestion]]]:
    """Search random games for up to `wanted` questions for each rule and verdict, each from another game.

    Return the moves of the games that gave a question, and each of those games' questions by ply.
    """
    start = GeneratorGame(exam.dreamer.rules)
    found_by_tag: Counter[int] = Counter()
    games = []
    questions_by_game = []
    number = 0
    last_fruitful = 0
    while number - last_fruitful < MAX_FRUITLESS_GAMES:
        number += 1
        random = exam.random("rules", number)
        moves, positions, tag_sets = play_tagged_game(start.tables, start.position, MAX_PLIES, random)
        tags_in_game = int(np.bitwise_or.reduce(tag_sets, initial=0))
        questions: dict[int, RuleQuestion] = {}
        # A position serves only one question, so the tags that have the fewest choose first.
        for tag in sorted(range(_TAG_COUNT), key=lambda tag: found_by_tag[tag]):
            tag_bit = 1 << tag
            if found_by_tag[tag] == wanted or not tags_in_game & tag_bit:
                continue
            tagged_plies = np.flatnonzero(tag_sets & tag_bit)
            for ply in random.permutation(tagged_plies).tolist():
                position = positions[ply : ply + 1]  # Compiled code takes a position as an array of one.
                if ply not in questions and not exam.training_positions.has(position):
                    questions[ply] = make_question(start, position, tag)
                    found_by_tag[tag] += 1
                    break
        if questions:
            last_fruitful = number
            games.append([start.names[move] for move in moves.tolist()])
            questions_by_game.append(questions)
    return games, questions_by_game


def make_question(start: GeneratorGame, position: np.ndarray, tag: int) -> RuleQuestion:
    """Return the question about the moves that have `tag` in a position."""
    game = GeneratorGame(start.rules, position=position)
    record = boxed(game.position)[0]
    legal, scratch, marks = np.empty((3, MAX_MOVES), np.int32)
    legal_count = generate(game.tables, record, legal)
    mark_count = tag_moves(game.tables, start.position, record, legal, legal_count, scratch, marks)
    moves = []
    for marked_move in marks[:mark_count].tolist():
        move_tag, move = divmod(
            marked_move, 1 << TAG_SHIFT
        )  # A mark holds the tag in the bits above the move.
        if move_tag == tag:
            moves.append(game.names[move])
    rule, verdict = divmod(tag, 2)
    return RuleQuestion(RULES[rule], verdict, moves, game.legal)


@kernel
def play_tagged_game(
    tables: Record, start: Record, max_plies: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Play a game of uniformly random moves.

    Return three arrays of shape [plies]: the packed moves, the position before each move, and the set of
    tag_bits in that position, as a bit for each tag.
    """
    moves = np.empty(max_plies, np.int32)
    positions = np.empty(max_plies + 1, POSITION)
    tag_sets = np.empty(max_plies, np.int64)
    legal = np.empty(MAX_MOVES, np.int32)
    scratch = np.empty(MAX_MOVES, np.int32)
    marks = np.empty(MAX_MOVES, np.int32)
    positions[0] = start
    for ply in range(max_plies):
        legal_count = generate(tables, positions[ply], legal)
        if legal_count == 0:
            return moves[:ply], positions[:ply], tag_sets[:ply]
        mark_count = tag_moves(tables, start, positions[ply], legal, legal_count, scratch, marks)
        tag_sets[ply] = tag_bits(marks, mark_count)
        moves[ply] = legal[int(random.random() * legal_count)]
        positions[ply + 1] = positions[ply]
        play(tables, positions[ply + 1], wide(moves[ply]))
    return moves, positions[:max_plies], tag_sets
