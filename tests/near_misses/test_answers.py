"""Written answers, against python-chess."""

import random

import chess
import pytest

from daydream.game.games import new_game
from daydream.near_misses.answers import Written, legal_move, read_answer, shortened
from daydream.near_misses.reasons import find_fault
from daydream.near_misses.written_reasons import find_written_fault
from daydream.play.typed_moves import read_typed
from daydream.results.gate import NON_MOVES

START = chess.STARTING_FEN
TWO_KNIGHTS = "4k3/8/8/8/8/5N2/8/1N2K3 w - - 0 1"
ONE_PINNED = "4k3/8/8/8/1b6/5N2/3N4/4K3 w - - 0 1"


@pytest.mark.parametrize(
    ("fen", "text", "reason", "sentence"),
    [
        (TWO_KNIGHTS, "Qd4", "no_such_piece", "White has no queen"),
        (TWO_KNIGHTS, "Ncd2", "no_such_piece", "White has no knight on the c-file"),
        (TWO_KNIGHTS, "e4", "no_such_piece", "White has no pawn on the e-file"),
        (TWO_KNIGHTS, "Bf3-d5", "no_such_piece", "White has no bishop on f3"),
        (TWO_KNIGHTS, "Ng1-h3", "empty_origin", "there is no piece on g1"),
        (TWO_KNIGHTS, "Nd5", "wrong_shape", "no knight can reach d5"),
        (TWO_KNIGHTS, "Nd2", "ambiguous", "Nd2 could be b1d2 or f3d2"),
        (ONE_PINNED, "Ne4", "king_in_check", "the knight on d2 is pinned to its king by the bishop on b4"),
        (START, "Bc4", "blocked", "the bishop on f1 is blocked by the pawn on e2"),
        (START, "exd3", "wrong_shape", "the pawn on e2 has nothing to capture on d3"),
        (START, "Nd2", "own_target", "the knight on b1 would land on its own pawn on d2"),
        (START, "O-O", "castling", "the king cannot castle past the bishop on f1"),
        ("4k3/8/8/8/8/8/8/3K3R w - - 0 1", "0-0", "castling", "the king has moved, so it cannot castle"),
        ("4k3/8/8/8/8/8/8/4K2R w K - 0 1", "Kg1", "wrong_shape", "the king on e1 has no move to g1"),
        ("7k/P7/8/8/8/8/8/4K3 w - - 0 1", "a8", "promotion", "the pawn on a7 must promote on a8"),
        (START, "Nf9", "malformed", '"Nf9" is not a move on this board'),
    ],
)
def test_san_gets_an_exact_reason(rules_of, fen, text, reason, sentence):
    game = new_game(rules_of("chess"), fen=fen)
    assert legal_move(game, Written(text, True)) is None
    assert find_written_fault(game, Written(text, True))[0] == (reason, sentence)


@pytest.mark.parametrize(
    "text", ["Nf3", "Nxf3", "Nf3+", "Nf3#", "Ngf3", "Ng1-f3", "g1f3", "1. Nf3", "1.Nf3!", " ♘f3\n"]
)
def test_a_wrong_or_spare_sign_is_no_error(rules_of, text):
    assert legal_move(new_game(rules_of("chess")), Written(text, True)) == "g1f3"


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
        assert legal_move(game, Written(wrapper.format(move), in_san)) == "g1f3"
        assert read_typed(game, wrapper.format(move)) == ["g1f3"]
    (reason, _), meant = find_written_fault(game, Written(wrapper.format("Bf4"), True))
    assert (reason, meant) == ("blocked", "c1f4")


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
    assert legal_move(game, Written(text, True)) == expected
    if expected is None:
        assert find_written_fault(game, Written(text, True))[0][0] in NON_MOVES


@pytest.mark.parametrize("text", ["e4 " + "and so on " * 50 + "or d4", "e4 is poor. " * 30 + "I resign"])
def test_a_long_answer_is_shortened_to_one_that_reads_alike(rules_of, text):
    game = new_game(rules_of("chess"))
    short = shortened(game, Written(f"Well, {text}", True))
    assert len(short.text) <= 200
    assert read_answer(game, short).non_move == ("resignation" if "resign" in text else "several_moves")


@pytest.mark.parametrize("in_san", [True, False])
@pytest.mark.parametrize(
    ("reason", "texts"),
    [
        ("result", ["1-0", "0-1", "1/2-1/2", "½–½", "1 - 0", "1-", "1/2", "1", "*", "1-0 {White wins}"]),
        ("resignation", ["resigns", "I resign.", "{Black resigns}", "I give up"]),
        ("prose", ["The", "I'm sorry, I can't", "My knight on f3 is attacked.", "After e4 I am lost"]),
        ("no_move", ["", "gq", "--", "12.", "<think>e4 is good", "```\n```"]),
        ("several_moves", ["e4 or d4", "e4, d4", "Nf3 (or Nc3)", "**Nf3** or Nc3", "- e4\n- d4", "e4/d4"]),
        ("several_moves", ["<move>e4</move> <move>d4</move>", "Final answer: e4 or d4", "e2e4 d2d4"]),
        ("several_moves", ["Nf3, controlling e5. Actually, d4", "Move: e4\nMove: d4"]),
        ("malformed", ["e2e9", "d7d6e5", "**Nf9**"]),
    ],
)
def test_what_is_no_move_is_kept_apart(rules_of, reason, texts, in_san):
    game = new_game(rules_of("chess"))
    assert [find_written_fault(game, Written(text, in_san))[0][0] for text in texts] == [reason] * len(texts)


def test_invented_pieces_and_ranks_of_two_digits(rules_of):
    game = new_game(rules_of("grand-12x10"))
    assert legal_move(game, Written("Cc4", True)) == "d2c4"
    (reason, sentence), meant = find_written_fault(game, Written("Rxa10", True))
    assert (reason, meant) == ("blocked", "a1a10")
    assert "pawn on a3" in sentence


def test_every_verdict_is_python_chesss_and_every_reason_that_of_the_move_meant(rules_of):
    rng, seen = random.Random(1), set()
    for _ in range(12):
        board, game = chess.Board(), new_game(rules_of("chess"))
        earlier = ["O-O", "O-O-O", "Kg1", "Ke1g1", "Ke8c8", "e8", "e8=K"]
        while not board.is_game_over() and board.ply() < 140:
            moves = list(board.legal_moves)
            earlier += [board.san(rng.choice(moves)), board.lan(rng.choice(moves))]
            made_up = [
                rng.choice(["", *"KQRBN"])
                + rng.choice(["", "", *"abcdefgh12345678"])
                + rng.choice(["", "x"])
                + square
                for square in rng.sample(chess.SQUARE_NAMES, 8)
            ]
            for text in [*earlier[:7], *earlier[-8:], *made_up]:
                try:
                    expected, ambiguous = board.parse_san(text).uci(), False
                except ValueError as error:
                    expected, ambiguous = None, isinstance(error, chess.AmbiguousMoveError)
                assert legal_move(game, Written(text, True)) == expected, (board.fen(), text)
                if expected is None:
                    (reason, _), meant = find_written_fault(game, Written(text, True))
                    assert (reason == "ambiguous") == ambiguous
                    if meant and not ambiguous and text[0] not in "OK":
                        assert reason == find_fault(game, meant)[0]
                    seen.add(reason)
            board.push(rng.choice(moves))
            game.push(board.peek().uci())
    assert seen >= {"no_such_piece", "ambiguous", "wrong_shape", "blocked", "king_in_check", "castling"}
    assert not seen & {"other", "prose", "malformed"}
