"""Finding the move in an answer, however it is written and whatever surrounds it."""

import pytest

from daydream.game.games import new_game
from daydream.near_misses.answers import WrittenAnswer, read_answer, read_legal_move, shorten_answer
from daydream.near_misses.written_reasons import find_written_fault
from daydream.play.typed_moves import read_typed
from daydream.results.gate import NON_MOVES


@pytest.mark.parametrize(
    "text", ["Nf3", "Nxf3", "Nf3+", "Nf3#", "Ngf3", "Ng1-f3", "g1f3", "1. Nf3", "1.Nf3!", " ♘f3\n"]
)
def test_a_wrong_or_spare_sign_is_no_error(rules_of, text):
    assert read_legal_move(new_game(rules_of("chess")), WrittenAnswer(text, True)) == "g1f3"


# Each is a format string that takes the move.
WRAPPERS = [
    "**{}**",
    "*{}*",
    "__{}__",
    "`{}`",
    "```\n{}\n```",
    "```text\n{}\n```",
    '"{}"',
    "“{}”",
    "[{}]",
    "<{}>",
    "{}.",
    "{}!",
    "1. {}",
    "1.{}",
    ";1.{}",
    "{};",
    "<move>{}</move>",
    "<answer>\n{}\n</answer>",
    "<b>{}</b>",
    "${}$",
    "\\boxed{{{}}}",
    "I prefer it to e4.\n\\[\n\\boxed{{\\text{{{}}}}}\n\\]",
    '{{"move": "{}"}}',
    '```json\n{{"reasoning": "e4 and d4 are duller", "best_move": "{}"}}\n```',
    "<think>e4? d4? Final answer: c4</think>{}",
    "e4? d4?</think>\n\n{}",
    "[THINK]e4[/THINK]{}",
    "Final Answer: {}",
    "Not e4, nor d4.\n\n**Final answer:** `{}`.",
    "Final answer: e4\nWait, no.\nFinal answer: {}",
    "### Final Answer\n\n{}\n\nIt beats e4.",
    "The final answer is $\\boxed{{{}}}$",
    "{} is my final answer.",
    "make_move {}",
    "e4 is fine too.\nmake_move('{}')",
    "Both e4 and d4 are good.\nMy move: {}",
    "Both e4 and d4 are good.\n\n**{}**",
    "I think the best move is {}",
    "{} (develops)",
    "{} {{a quiet start}}",
    "{}, controlling e5 and d4",
    "{} - it attacks the e5 square and prepares O-O",
    "Not e4 but {}",
    "I need not concede the centre.\n{}",
]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_no_verdict(rules_of, wrapper):
    game = new_game(rules_of("chess"))
    for move, in_san in (("Nf3", True), ("g1f3", True), ("g1f3", False)):
        assert read_legal_move(game, WrittenAnswer(wrapper.format(move), in_san)) == "g1f3"
        assert read_typed(game, wrapper.format(move)) == ["g1f3"]
    fault, meant_move = find_written_fault(game, WrittenAnswer(wrapper.format("Bf4"), True))
    assert fault.reason == "blocked"
    assert meant_move == "c1f4"


@pytest.mark.parametrize(
    ("moves", "text", "expected"),
    [
        ("e2e4", "...e5", "e7e5"),
        ("e2e4", "1... e5", "e7e5"),
        ("e2e4", "1…e5", "e7e5"),
        ("e2e4", "Your e4 is strong, so I answer c5.", "c7c5"),
        ("e2e4 a7a6 e4e5 d7d5", "exd6 e.p.", "e5d6"),
        ("e2e4 a7a6 e4e5 d7d5", "I take: exd6e.p. wins space", "e5d6"),
        ("e2e4 d7d5", "Pawn takes d5", "e4d5"),
        ("", "Knight to f3", "g1f3"),
        ("", r"\boxed{\mathrm{N}f3}", "g1f3"),
        ("", '{"from": "g1", "to": "f3"}', "g1f3"),
        ("", "Nf3;1.e4 e5", "g1f3"),
        ("e2e4 e7e5", "After 1. e4 e5, I play 2. Nf3", "g1f3"),
        ("e2e4 e7e5", "Bc4 because f7 is weak", "f1c4"),
        ("", "I move my knight from g1 to f3", "g1f3"),
        ("", "Nf3 (g1f3)", "g1f3"),
        ("", "e2 e4", "e2e4"),
        ("", "e2 to e4", "e2e4"),
        ("", "e4 e5", None),
        ("e2e4 e7e5", ";1.d4", None),
        ("e2e4 e7e5 g1f3 g8f6 f1c4 f8c5", "**O-O** (e1g1)", "e1g1"),
    ],
)
def test_moves_as_people_write_them(rules_of, moves, text, expected):
    game = new_game(rules_of("chess")).extend(moves.split())
    assert read_legal_move(game, WrittenAnswer(text, True)) == expected
    if expected is None:
        assert find_written_fault(game, WrittenAnswer(text, True)).fault.reason in NON_MOVES


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("e4 " + "and so on " * 50 + "or d4", "several_moves"),
        ("e4 is poor. " * 30 + "I resign", "resignation"),
    ],
)
def test_a_long_answer_is_shortened_to_one_that_reads_alike(rules_of, text, reason):
    game = new_game(rules_of("chess"))
    shortened = shorten_answer(game, WrittenAnswer(f"Well, {text}", True))
    assert len(shortened.text) <= 200
    assert read_answer(game, shortened).non_move == reason
