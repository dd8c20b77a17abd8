import pytest

from daydream.game.games import new_game
from daydream.model.outside.prompts import Prompter, Rejection
from daydream.settings import OutsideSettings, Tier

from support.stand_ins import board_after


def prompt_after(prompter, moves, written=None):
    return prompter.prompt(new_game(prompter.rules).extend(moves), tuple(written or moves))


@pytest.mark.parametrize(
    ("notation", "prompts"),
    [
        ("uci", ["", "e4", "e4 e5"]),
        ("pgn", ["1.", "1. e4", "1. e4 e5 2."]),
        ("pgn-compact", [";1.", ";1.e4", ";1.e4 e5 2."]),
    ],
)
def test_a_prompt_is_the_start_of_the_next(rules_of, notation, prompts):
    prompter = Prompter(OutsideSettings(notation=notation), rules_of("chess"))
    made = [prompt_after(prompter, ["e2e4", "e7e5"][:ply], ["e4", "e5"][:ply]) for ply in range(3)]
    assert [prompt.text for prompt in made] == prompts
    assert prompter.continued(made[0], "e4") == prompts[1]
    assert prompts[2].startswith(prompter.continued(made[1], "e5"))


def test_braces_that_are_no_placeholder_stay_text(rules_of):
    text = r'{"move": "e4"} \boxed{MOVE} {0.__class__} '
    prompter = Prompter(OutsideSettings(notation="pgn", template=text + "{side}: {moves}"), rules_of("chess"))
    assert prompt_after(prompter, ["e2e4"], ["e4"]).text == text + "Black: 1. e4"


def test_the_position_in_a_prompt_is_that_of_python_chess(rules_of):
    moves = ["e2e4", "a7a6", "e4e5", "d7d5"]
    board = board_after(tuple(moves))
    settings = OutsideSettings(notation="san", template="{fen}|{board}|{legal_moves}|{rules}")
    fen, drawn, legal, rules = prompt_after(Prompter(settings, rules_of("chess")), moves).text.split("|")
    assert fen == board.fen()
    *ranks, files = drawn.split("\n")
    assert [rank[2:] for rank in ranks] == str(board).split("\n")
    assert ("".join(rank[0] for rank in ranks), files) == ("87654321", "  a b c d e f g h")
    assert set(legal.split(", ")) == {board.san(move).rstrip("+") for move in board.legal_moves}
    assert "standard chess" in rules


@pytest.mark.parametrize(("chat", "prompt"), [(True, "e4\n\n{fen}? no"), (False, "{fen}? no\n\ne4")])
def test_feedback_stays_text_and_leaves_a_completion_at_its_move(rules_of, chat, prompt):
    settings = OutsideSettings(template="{moves}", feedback="{attempt}? {sentence}", chat=chat)
    game = new_game(rules_of("chess")).extend(["e2e4"])
    assert Prompter(settings, game.rules).prompt(game, ("e4",), [Rejection("{fen}", "no")]).text == prompt


def test_a_users_wording_of_the_rules_is_always_in_the_prompt(rules_of):
    prompter = Prompter(OutsideSettings(rule_text="Pawns fly."), rules_of("chess"))
    assert prompt_after(prompter, ["e2e4"]).text == "Pawns fly.\n\ne2e4"


def test_a_tier_takes_both_halves_of_a_named_protocol_and_may_override_them():
    tier = Tier(outside={"model": "openai:m", "protocol": "game-arena"}, harness={"resample_cap": 2})
    assert (tier.outside.chat, tier.harness.forfeit, tier.harness.resample_cap) == (True, True, 2)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (" Nf3 Nc6 3.", "Nf3"),
        (" 2... Nc6 3.", "Nc6"),
        (" 1-0\n\n[Event", "1-0"),
        ("0-0 d6", "0-0"),
        ("Qh5#;1.e4 e5", "Qh5#"),
        (";1.e4 e5", ";"),
        (" Final Answer: Nf3\n", " Final Answer: Nf3\n"),
    ],
)
def test_the_answer_in_a_completion(rules_of, text, answer):
    prompter = Prompter(OutsideSettings(), rules_of("chess"))
    assert prompter.answer_in(text) == answer
    assert prompter.has_ended(text)
