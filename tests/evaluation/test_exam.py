"""The exam, taken by stand-ins whose faults are known and by tiny models."""

import copy
import json
from itertools import product
from pathlib import Path

import chess
import numpy as np
import pytest
from scipy.stats import binomtest

import daydream
from daydream import DaydreamError
from daydream.evaluation.exam import adversaries, random_games, rule_by_rule, transpositions
from daydream.evaluation.exam import state_tracking as tracking
from daydream.evaluation.exam.context import ExamContext
from daydream.evaluation.exam.run import run_exam
from daydream.game.games import new_game
from daydream.game.movegen.situations import ALLOWS, RULES
from daydream.model.outside.dreamer import OutsideDreamer
from daydream.model.outside.python_backend import ObjectBackend
from daydream.model.sampling import PLAIN
from daydream.results.exam_figures import exam_figures
from daydream.results.statistics import share_right
from daydream.settings import ExamSettings, OutsideSettings
from daydream.training.data.dataset import GameDataset
from daydream.training.seen_positions import TrainingPositionFilter, seen_in_training
from daydream.training.train import train

from support import stand_ins
from support.stand_ins import board_after

pytestmark = pytest.mark.slow


@pytest.fixture
def exam_of(rules_of):
    def of(model, games):
        backend = ObjectBackend(model, "python:stand_ins:model")
        return ExamContext(
            OutsideDreamer(rules_of("chess"), OutsideSettings(), backend), games, 1, TrainingPositionFilter()
        )

    return of


def test_a_sound_model_has_full_marks(exam_of):
    exam = run_exam("sound", exam_of(stand_ins.Believer(), 4).dreamer, None, None, ExamSettings(games=4), 1)
    rates = {figure.key: figure.rate for figure in exam_figures(exam)}
    assert rates.pop("length.within") is rates.pop("length.past") is None
    assert set(rates.values()) == {1}
    assert len(rates) == 7 + 3 * len(RULES)
    assert exam.length.by_ply[-1].last_ply == 299
    assert exam.adversaries.strongest.shortest == []


def test_parts_that_need_probabilities_say_so(exam_of):
    exam = run_exam("blind", exam_of(stand_ins.Careless(0), 2).dreamer, None, None, ExamSettings(games=2), 1)
    unmeasured = {
        row.key.rpartition(".")[2] for row in exam_figures(exam) if "probabilities" in row.in_words()
    }
    assert unmeasured == {"survived", "generated", "same_moves", "avoids", "finds"}
    assert exam.adversaries.random.survived.rate == exam.rule_by_rule["pins"].legal.rate == 1


@pytest.mark.parametrize(
    ("model", "failed"),
    [
        (stand_ins.BlindToPins, ("pins", "avoids")),
        (stand_ins.KeepsItsRights, ("castling_rights", "avoids")),
        (stand_ins.NeverEnPassant, ("en_passant", "finds")),
    ],
)
def test_a_planted_fault_shows_in_its_rule_alone(exam_of, model, failed):
    found = rule_by_rule.score_each_rule(exam_of(model(), 10))
    rates = {(rule, name): getattr(found[rule], name).rate for rule in RULES for name in ("avoids", "finds")}
    assert {key: rate for key, rate in rates.items() if rate < 1} == {failed: 0}


def test_each_item_is_what_python_chess_takes_it_for(exam_of):
    games, items = rule_by_rule.find_questions(exam_of(stand_ins.Believer(), 1), 15)
    listed = [
        (board_after(tuple(game[:ply])), item)
        for game, own in zip(games, items, strict=True)
        for ply, item in own.items()
    ]
    assert len(listed) == 15 * 2 * len(RULES)
    for board, item in listed:
        assert item.moves
        for move in map(chess.Move.from_uci, item.moves):
            assert board.is_legal(move) == (item.verdict == ALLOWS)
            pawn = board.piece_type_at(move.from_square) == chess.PAWN
            right = (
                board.has_kingside_castling_rights
                if move.to_square > move.from_square
                else board.has_queenside_castling_rights
            )
            assert {
                "pins": not board.is_check()
                and (board.is_pinned(board.turn, move.from_square) or board.is_en_passant(move)),
                "checks": len(board.checkers()) == 1 and board.is_pseudo_legal(move),
                "double_checks": len(board.checkers()) == 2 and board.is_pseudo_legal(move),
                "castling_rights": board.is_castling(move) and right(board.turn) == (item.verdict == ALLOWS),
                "castling_through_check": board.is_castling(move) and right(board.turn),
                "en_passant": pawn and board.is_en_passant(move) == (item.verdict == ALLOWS),
                "promotion": pawn and chess.square_rank(move.to_square) in (0, 7),
            }[item.rule], (board.fen(), item)


def test_a_model_that_tires_fails_late_and_completes_no_long_game(exam_of):
    tired = exam_of(stand_ins.Tires(), 5)
    assert [band.legal.rate for band in random_games.score_long_games(tired).by_ply] == [1, 1, 0, 0, 0, 0]
    lengths = [sum(1 for _ in tired.random_game(tired.random("random games", n), 255)) for n in range(5)]
    found = random_games.score_random_games(tired)
    assert (found.legal.right, found.legal.count) == (
        sum(min(n, 100) for n in lengths),
        sum(lengths),
    )
    assert found.completed.right == sum(n <= 100 for n in lengths) < 5
    [first, *_] = adversaries.play_random_adversary(tired).shortest
    assert (len(first.moves), first.attempt) == (101, "a1a1")


def test_a_model_that_depends_on_the_route_is_caught(exam_of):
    taken = exam_of(stand_ins.MovesItsLastPiece(), 20)
    assert transpositions.score_transpositions(taken).same_moves.rate < 0.6
    one, other = next(transpositions._transposed_pairs(taken))
    assert one.moves != other.moves
    assert board_after(tuple(one.moves)).epd() == board_after(tuple(other.moves)).epd()


def test_a_task_file_is_marked_by_its_own_targets(exam_of, rules_of, tmp_path):
    examples = [
        {"input": "e2e4 g7g6 f1", "target": ["e2", "d3", "c4", "b5", "a6"]},
        {"input": "g1", "target": ["f3", "h3"]},
        {"input": "e2e4 e7e5 b1", "target": "h8"},
    ]
    (tmp_path / "task.json").write_text(json.dumps({"examples": examples}), encoding="utf-8-sig")
    task = tracking.read_task(tmp_path / "task.json", rules_of("chess"))
    found = tracking.score_state_tracking(exam_of(stand_ins.Believer(), 1), task).task
    assert (found.right, found.count, found.file) == (2, 3, "task.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no examples"),
        ('{"examples": [{"input": "e2e5 f1", "target": ["e2"]}]}', 'example 1: "e2e5" is not legal'),
        (
            '{"examples": [{"input": "e2e4", "target": ["e2"]}]}',
            "example 1: its input must end with a square",
        ),
    ],
)
def test_a_bad_task_file_is_one_error(rules_of, tmp_path, text, message):
    (tmp_path / "task.json").write_text(text)
    with pytest.raises(DaydreamError, match=message):
        tracking.read_task(tmp_path / "task.json", rules_of("chess"))


def every_move(rules):
    squares = [rules.grid.name(square) for square in range(rules.grid.squares)]
    return ["".join(parts) for parts in product(squares, squares, ["", *rules.promotions])]


@pytest.mark.parametrize("moves", [["b2b3"], ["b2b3", "a4a3"]])
@pytest.mark.parametrize("tier", ["micro", "micro-gpt", "format-1"])
def test_the_likeliest_attempts_are_those_that_score_highest(built, tier, moves):
    stored = Path(__file__).parents[1] / "stored" / tier / "ply" / "model"
    dreamer = daydream.load(stored if tier == "format-1" else built(tier))
    candidates = every_move(dreamer.rules)
    scores = dict(zip(candidates, dreamer.probabilities(moves, candidates), strict=True))
    [found] = dreamer.decode_state(moves).likeliest([0], 12)
    assert [draw.probability for draw in found] == pytest.approx(
        dreamer.probabilities(moves, [d.move for d in found]), rel=1e-4
    )
    assert {draw.move for draw in found} >= {
        move for move, score in scores.items() if score > 1.001 * found[-1].probability
    }


@pytest.mark.parametrize("tier", ["micro", "micro-gpt", "micro-reference"])
def test_a_copy_of_a_decode_state_leaves_it_as_it_was(built, tier):
    state = daydream.load(built(tier)).decode_state(["b1a3", "b5c3", "a3b1", "c3b5"] * 6)
    before = state.score([0], [["b1a3"]], PLAIN)
    copy.copy(state).advance([0], ["b2b3"])
    assert state.score([0], [["b1a3"]], PLAIN) == before


def test_the_strongest_adversary_takes_the_move_that_a_full_search_does(built):
    dreamer = daydream.load(built("micro"))
    game = new_game(dreamer.rules).extend(["b2b3", "a4a3"])
    candidates = every_move(dreamer.rules)

    def danger(move):
        after = game.copy().extend([move])
        return max(dreamer.probabilities(after.moves, sorted(set(candidates) - set(after.legal))))

    [after] = adversaries._play_most_dangerous_moves(
        ExamContext(dreamer, 1, 1, TrainingPositionFilter()), dreamer.decode_state(game.moves), [game], []
    )
    assert after.moves[-1] == max(game.legal, key=danger)
    assert len(set(map(danger, game.legal))) > 3


@pytest.mark.parametrize("name", ["regular", "micro-gpt"])
def test_every_position_of_training_is_known_and_none_is_asked(built, tiny, tmp_path, monkeypatch, name):
    tier = tiny.tier(name)
    folder = built(name)
    drawn = []
    draw = GameDataset.draw
    with monkeypatch.context() as patch:
        patch.setattr(GameDataset, "draw", lambda *args: drawn.append(draw(*args)) or drawn[-1])
        inputs = [folder / file for file in ("corpus.parquet", "tokenizer.json", "rules.json")]
        settings = tier.training.model_copy(update={"steps": 12, "seed": 5, "keep_checkpoints": 0})
        train(
            *inputs, tmp_path / "model", tmp_path / "training" / "run.json", tier.model, settings, threads=1
        )
    dreamer = daydream.load(tmp_path / "model")
    seen = seen_in_training(dreamer, folder / "corpus.parquet", threads=2)
    trained_on = set()
    for batch in drawn:
        for codes in np.split(batch.packed, batch.lengths.cumsum()[:-1]):
            game = new_game(dreamer.rules)
            for code in codes.tolist():
                assert game in seen
                trained_on.add((game.board, game.white_to_move))
                game.push(game.names[code])
    assert len(trained_on) > 1000

    asked = []
    visit = ExamContext.visit

    def spy(self, label, games, plies):
        asked.extend(moves[:ply] for moves, own in zip(games, plies, strict=True) for ply in own)
        return visit(self, label, games, plies)

    monkeypatch.setattr(ExamContext, "visit", spy)
    exam = run_exam(name, dreamer, folder / "corpus.parquet", None, ExamSettings(games=4, seed=5), threads=2)
    positions = (new_game(dreamer.rules).extend(moves) for moves in asked if len(moves) < 12)
    assert not trained_on & {(game.board, game.white_to_move) for game in positions}
    assert 4 <= exam.random_games.left_out < exam.random_games.legal.count
    assert exam.length.past.count > 100
    assert exam.knows_all_training
    assert exam == run_exam(
        name, dreamer, folder / "corpus.parquet", None, ExamSettings(games=4, seed=5), threads=1
    )
    assert not seen_in_training(dreamer, built("micro") / "games.parquet", 1).plies


def test_intervals():
    for right in (0, 7, 20):
        found = share_right([(game, game < right) for game in range(20)])
        assert found.interval == pytest.approx(list(binomtest(right, 20).proportion_ci()))
    # Misses that come in one game say less than as many spread over ten.
    together, apart = (
        share_right([(game, not miss(game, ply)) for game in range(10) for ply in range(10)]).interval
        for miss in (lambda game, _: game == 0, lambda game, ply: ply < game % 3)
    )
    assert together[1] - together[0] > 2 * (apart[1] - apart[0])
