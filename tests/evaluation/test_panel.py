"""The panel and the changed rules, on stand-ins whose knowledge is known exactly."""

from collections import Counter

import chess
import pytest

import daydream
from daydream import DaydreamError
from daydream.evaluation.panel.asking import positions_key
from daydream.evaluation.panel.disagreements import find_disagreements
from daydream.evaluation.panel.positions import panel_positions
from daydream.evaluation.panel.run import run_panel
from daydream.evaluation.panel.templates import moves_alone_template, with_fen_template
from daydream.game.games import new_game
from daydream.game.opponents import open_opponent
from daydream.game.variants.wording import rule_in_words
from daydream.model.outside.prompts import Prompter
from daydream.settings import OutsideSettings
from daydream.util.seeds import stream

from support.chat_models import board_in, counted_reply, fen_in, needs_the_fen, never_legal, prompt_in
from support.stand_ins import Believer, BlindToPins, Tires, board_after

NINE_VARIANTS = [
    "no-castling",
    "no-castling-10",
    "pawn-one-square",
    "stalemate-win",
    "torpedo",
    "semi-torpedo",
    "pawn-back",
    "pawn-sideways",
    "self-capture",
]
pytestmark = pytest.mark.slow


def test_each_position_of_the_panel_has_its_topic_by_python_chess(rules_of):
    positions = panel_positions(rules_of("chess"))
    assert len(set(positions)) == 100
    assert min(Counter(position.topic for position in positions).values()) == 12
    for topic, moves in positions:
        board = board_after(moves)
        own_pieces = chess.SquareSet(board.occupied_co[board.turn])
        king_is_home = board.king(board.turn) == (chess.E1 if board.turn else chess.E8)
        pawns = board.pieces(chess.PAWN, board.turn)
        assert not board.is_game_over()
        assert {
            "pins": any(board.is_pinned(board.turn, square) for square in own_pieces),
            "checks": len(board.checkers()) == 1,
            "double_checks": len(board.checkers()) == 2,
            "castling_rights": king_is_home,
            "castling_through_check": board.has_castling_rights(board.turn),
            "en_passant": bool(pawns & (chess.BB_RANK_5 if board.turn else chess.BB_RANK_4)),
            "promotion": any(move.promotion for move in board.legal_moves),
            "long_histories": len(moves) >= 100,
        }[topic], (topic, board.fen())


def test_the_panel_of_chess_is_fixed(rules_of):
    """Users compare panels across releases. If this hash changes, the changelog must say so."""
    games = [new_game(rules_of("chess")).extend(each.moves) for each in panel_positions(rules_of("chess"))]
    assert positions_key(games) == "1997a393b8098788"


@pytest.mark.parametrize(("model", "weak"), [(Believer(), set()), (Tires(), {"long_histories"})])
def test_a_planted_weakness_shows_under_its_topic(tmp_path, model, weak):
    panel = daydream.examine(model, tmp_path, only="panel")
    assert {topic for topic, share in panel["moves_alone"]["by_topic"].items() if share["rate"] < 1} == weak
    assert "only moves" in panel["with_fen"]["unavailable"]


def test_a_model_that_ignores_pins_fails_most_at_pins(tmp_path):
    scores = daydream.examine(BlindToPins(), tmp_path, only="panel")["moves_alone"]
    assert min(scores["by_topic"], key=lambda topic: scores["by_topic"][topic]["rate"]) == "pins"
    assert scores["rule_errors"].keys() == {"king_in_check"}


def test_the_shipped_models_come_in_the_order_of_their_gates():
    names = ["regular-gpt", "regular-nextmove", "regular"]
    gpt, next_move, board = (run_panel(name, daydream.load(name)).moves_alone.legal for name in names)
    assert gpt.interval[1] < next_move.rate <= board.rate


@pytest.mark.parametrize(("respond", "lost", "broke"), [(needs_the_fen, 100, 0), (never_legal, 0, 100)])
def test_losing_track_is_told_from_not_knowing_the_rule(arena, tmp_path, respond, lost, broke):
    arena.respond = respond
    panel = daydream.examine("openai:m", tmp_path, only="panel", **arena.options)
    assert (panel["diagnosis"]["lost_track"], panel["diagnosis"]["broke_rule_in_sight"]) == (lost, broke)
    with_fen = [request for request in arena.requests if fen_in(request)]
    assert (len(arena.requests), len(with_fen)) == (200, 100)
    assert all(fen_in(request) == board_in(request).fen() for request in with_fen)


class Plays:
    """Knows one rule set, and plays the engine's move, at a depth that the search for positions lacks."""

    def __init__(self, rules, engine):
        self.rules = rules
        self.engine = engine

    def sample(self, moves, n, temperature, seed):
        return [self.engine.choose(new_game(self.rules).extend(moves), stream(seed, "stand-in"))] * n


@pytest.mark.parametrize("name", NINE_VARIANTS)
def test_chess_and_the_variant_land_at_the_two_ends(rules_of, tmp_path, monkeypatch, name):
    monkeypatch.setattr("daydream.evaluation.panel.disagreements.POSITIONS_PER_KIND", 8)
    find_disagreements.cache_clear()
    variant = rules_of(name)
    assert "other rules are those of chess" in rule_in_words(variant)
    rates = {}
    for known in ("chess", name):
        with open_opponent(rules_of(known), variant.engine, 5) as engine:
            model = Plays(rules_of(known), engine)
            result = daydream.examine(model, tmp_path / known, rules=variant, only="changed-rules")
        assert len(result["questions"]) == 8
        rates[known] = {kind: result[kind]["played"]["rate"] for kind in ("recites", "finds") if result[kind]}
    find_disagreements.cache_clear()
    if "recites" in rates[name]:
        assert (rates[name]["recites"], rates["chess"]["recites"] > 0.6) == (0, True)
    else:
        assert (rates["chess"]["finds"], rates[name]["finds"] > 0.6) == (0, True)


def test_a_chat_model_is_told_the_rule_and_given_a_fen_that_does_not_give_it_away(
    arena, tmp_path, monkeypatch
):
    def castle(request):
        board = chess.Board(fen_in(request))
        return counted_reply(
            request, next(board.san(move) for move in board.legal_moves if board.is_castling(move))
        )

    monkeypatch.setattr("daydream.evaluation.panel.disagreements.POSITIONS_PER_KIND", 4)
    find_disagreements.cache_clear()
    arena.respond = castle
    result = daydream.examine(
        "openai:m", tmp_path, rules="no-castling", only="changed-rules", **arena.options
    )
    find_disagreements.cache_clear()
    assert (result["recites"]["played"]["rate"], result["finds"]) == (1, None)
    assert "plays chess’s illegal move in 100% of" in (tmp_path / "summary.html").read_text()
    assert all("Castling is not allowed" in prompt_in(request) for request in arena.requests)


def test_a_rule_set_of_ones_own_needs_only_its_wording(arena, tmp_path):
    arena.respond = never_legal
    options = {"url": arena.url, "chat": True, "rules": "with-camel", "only": "changed-rules"}
    with pytest.raises(DaydreamError, match="--rule-text"):
        daydream.examine("openai:m", tmp_path, **options)
    assert arena.requests == []
    result = daydream.examine("openai:m", tmp_path, rule_text="Knights are camels.", **options)
    assert Counter(question["kind"] for question in result["questions"]) == {"forbidden": 50, "new": 50}
    assert all(prompt_in(request).startswith("Knights are camels.") for request in arena.requests)


@pytest.mark.parametrize(
    "template",
    [None, "GM. FEN: {fen}. Moves: {moves}.", "{fen}", "GM.\n{fen}\n{board}\n{moves}\n{legal_moves}"],
)
def test_the_two_prompts_differ_in_nothing_but_the_fen(rules_of, template):
    prompter = Prompter(OutsideSettings(chat=True, template=template), rules_of("chess"))
    with_fen = with_fen_template(prompter).split("\n")
    other_lines = [line for line in with_fen if "{fen}" not in line]
    assert len(other_lines) == len(with_fen) - 1
    assert "\n".join(other_lines).strip() == moves_alone_template(prompter)
