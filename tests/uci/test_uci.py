import re

import chess
import pytest

import daydream
from daydream.corpus.schema import read_games
from daydream.game.games import new_game
from daydream.model.dreamer import Dreamer
from daydream.model.sampling_options import SamplingOptions
from daydream.model.tokenizers import build_tokenizer
from daydream.uci.engine import serve_uci
from daydream.uci.positions import read_position
from daydream.uci.protocol import greeting_lines

ENDGAME = "8/5k2/8/8/8/2K5/4R3/8 w - - 0 1"


@pytest.fixture
def talk(built):
    def send(tier, *lines):
        said = []
        serve_uci(daydream.load(built(tier)), SamplingOptions(seed=1), lines, said.append)
        return said

    return send


@pytest.fixture(scope="module")
def ask():
    """The shipped Regular."""
    dreamer = daydream.load("regular")

    def send(*lines):
        said = []
        serve_uci(dreamer, SamplingOptions(seed=1), lines, said.append)
        return said

    return send


@pytest.mark.parametrize("tier", ["micro", "grand", "micro-reference"])
@pytest.mark.slow
def test_the_start_position_as_a_fen_is_a_history(talk, built, tier):
    game = new_game(daydream.load(built(tier)).rules)
    game.push(game.legal[0])
    starts = ["startpos", f"fen {game.rules.start_fen}"]
    said = [
        talk(tier, "setoption name dreaminess value 1", f"position {at} moves {game.moves[0]}", *["go"] * 5)
        for at in starts
    ]
    assert said[0] == said[1]
    assert any(line.startswith("info string near-miss ") for line in said[0])
    assert said[0][-1].removeprefix("bestmove ") in game.legal


def test_an_endless_search_answers_only_when_stopped(talk):
    said = [line.split()[0] for line in talk("micro", "go infinite", "isready", "stop", "stop", "quit", "go")]
    assert [word for word in said if word != "info"] == ["readyok", "bestmove"]


@pytest.mark.parametrize(
    ("line", "words", "answered"),
    [
        ("setoption name Dreamyness value 1", 'Did you mean "Dreaminess"', True),
        ("setoption name Dreaminess value 50", "from 0 to 1", True),
        ("setoption name Temperature value nan", "0 or more", True),
        ("setoption name SoftCap value soft", "Give a number", True),
        ("setoption name ResampleCap value 0", "from 1 to 1000", True),
        ("setoption name UCI_Variant value atomic", "plays only chess", True),
        ("hello", "not a UCI command", True),
        ("position startpos moves e2e5", '"e2e5" is not legal at ply 0', False),
        ("position startpos moves f2f3 e7e5 g2g4 d8h4", "game is over", False),
        ("position fen 8/8/8/8/8/8/8/8 w - - 0 1", "not a position of chess", False),
        ("position fen rnbqk/ppppp/5/PPPPP/RNBQK w - - 0 1", "not a position of chess", False),
        ("position fen 7k/8/8/8/8/8/8/K6R w - - 0 1", "has just moved is in check", False),
        ("position fen 7k/8/8/8/8/8/8/K5Z1 w - - 0 1", 'no piece "z"', False),
        ("position fen 7k/8/8/8/8/8/8/K5R w - - 0 1", "ranks differ in length", False),
        (f"position fen {ENDGAME.split()[0]}", "w or b to move", False),
        ("position startpos moves 0000", '"0000" is not legal', False),
        (f"position fen {ENDGAME[:-1]}x", "Skipped in the position", True),
        ("setoption Threads 4", "names no option", True),
        ("position", "not a position of chess", False),
    ],
)
def test_bad_input_is_explained_and_a_search_still_ends(ask, line, words, answered):
    said = ask(line, "go")
    assert said[0].startswith("info string ")
    assert words in said[0]
    assert re.match(r"info depth \d score (cp|mate) -?\d+", said[-2])
    assert said[-1].startswith("bestmove ")
    assert (said[-1] != "bestmove (none)") == answered


def test_forgetting_is_an_option_of_a_board_model_alone(talk, built):
    moves, _ = max(read_games(built("micro") / "corpus.parquet", "train", 9), key=lambda game: len(game[0]))
    lines = [
        "uci",
        "setoption name Forgetting value 1",
        f"position startpos moves {' '.join(moves[:14])}",
        *["go"] * 20,
    ]
    said = "\n".join(talk("micro", *lines))
    assert ("option name Forgetting" in said, "; it remembers the" in said) == (True, True)
    said = "\n".join(talk("micro-reference", *lines[:4]))
    assert ("option name Forgetting" in said, "Only a board model" in said, "bestmove" in said) == (
        False,
        True,
        True,
    )


def test_unknown_tokens_are_skipped(ask):
    plain = ["setoption name Seed value 5", "position startpos moves e2e4 e7e5", "go wtime 9", "isready"]
    noisy = [
        "joho setoption joho name seed value 5",
        "\tjoho  position joho startpos joho moves e2e4 joho E7E5\r\n",
        "joho go joho h2h3 wtime 9",
        "joho debug on",
        "joho isready",
        "joho quit",
        "isready",
    ]
    note, *rest = ask(*noisy)
    assert note.endswith(": joho joho joho")
    assert rest == ask(*plain)


def test_the_defaults_sent_back_change_nothing_and_fix_no_seed(ask):
    """As Cute Chess does at every start."""
    greeting = greeting_lines("chess", daydream.load("regular").description, True, {})
    defaults = re.findall(
        r"option name (.+) type \w+ default (.+?)(?: min .*| var .*)?$", "\n".join(greeting), re.M
    )
    assert len(defaults) == sum(line.startswith("option") for line in greeting)
    sent = [f"setoption name {name} value {value}" for name, value in defaults]
    assert ask(*sent) == []
    assert ask(*sent, *["go"] * 60) != ask(*sent, *["go"] * 60)
    assert ask(*sent, "setoption name Seed value 1", *["go"] * 20) == ask(*["go"] * 20)


@pytest.mark.parametrize(
    ("fen", "move", "score"),
    [
        ("4k3/pp6/8/8/8/8/P7/4K3 w", "e1e2", "cp -100"),
        ("4k3/pp6/8/8/8/8/P7/4K3 b", "e8e7", "cp 100"),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 2", "e5d6", "cp 100"),
        ("r5k1/8/8/8/8/8/5PPP/6K1 b - - 0 0", "a8a1", "mate 1"),
        ("7k/8/5Q2/8/8/8/8/K7 b - - 0 1 moves h8g8 f6g6 g8h8", "g6f7", "cp 0"),
    ],
)
def test_the_score_is_the_movers_material_after_its_move(ask, fen, move, score):
    said = ask(f"position fen {fen}", f"go searchmoves {move}")
    assert said[-2:] == [f"info depth 1 score {score} pv {move}", f"bestmove {move}"]


def test_a_set_up_position_is_played_and_not_drawn_by_lot(ask):
    """With one attempt a turn, any miss would be forced."""
    board = chess.Board("r1bqk2r/pppp1ppp/2n2n2/2b1p3/2B1P3/2PP1N2/PP3PPP/RNBQK2R b KQkq - 0 5")
    said = ask("setoption name ResampleCap value 1", f"position fen {board.fen()}", *["go"] * 40)
    assert not [line for line in said if line.startswith("info string")]
    moves = [line.split()[1] for line in said if line.startswith("bestmove")]
    assert set(moves) <= {move.uci() for move in board.legal_moves}
    assert max(map(moves.count, moves)) >= 8  # of 40, among 37 legal moves


def test_it_forgets_what_happened_since_a_set_up_position(ask):
    position = "position fen 4k3/8/8/8/8/8/8/4K3 b - - 0 1 moves e8d7 e1e2 d7c6 e2f3 c6b5 f3g4"
    said = "\n".join(ask("setoption name Forgetting value 1", position, *["go"] * 60))
    assert re.search(r"it remembers the king on e8, which left", said)


@pytest.mark.parametrize("tier", ["micro-gpt", "micro-reference"])
def test_a_gpt_says_that_it_cannot_read_a_set_up_position(talk, tier):
    said = talk(tier, "position fen 4k/5/5/5/K4 b - - 0 1", "go")
    assert "this GPT has no memory of a board" in said[0]
    assert said[-1] in ("bestmove e5e4", "bestmove e5d5", "bestmove e5d4")


@pytest.mark.parametrize(
    ("given", "fen", "moves"),
    [
        ("r3k3/8/8/8/8/8/8/4K2R w KQkq - 3 9", "r3k3/8/8/8/8/8/8/4K2R w Kq - 3 9", []),
        ("r3k2r/8/8/8/8/8/8/R3K2R w Ah", "r3k2r/8/8/8/8/8/8/R3K2R w Qk - 0 1", []),
        ("4k3/8/8/4P3/8/8/8/4K3 w - d6 0 2", "4k3/8/8/4P3/8/8/8/4K3 w - - 0 2", []),
        ("4k3/8/8/3pP3/8/8/8/4K3 w - d6 0 2", "4k3/3p4/8/4P3/8/8/8/4K3 b - - 0 1", ["d7d5"]),
        ("rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b HAha e3 0 1 moves e7e5", None, ["e2e4", "e7e5"]),
    ],
)
def test_a_fen_keeps_the_rights_that_can_be_and_tells_of_a_double_step(rules_of, given, fen, moves):
    assert read_position(rules_of("chess"), ["fen", *given.split()]) == (fen, moves, [])


@pytest.mark.parametrize(
    ("name", "fen", "move", "score"),
    [
        ("atomic", "4k3/4p3/8/8/8/8/8/K3R3 w KQkq - 0 1", "e1e7", "mate 1"),
        ("antichess", "8/8/8/3p4/4P3/8/p7/8 b - - 0 1", "d5e4", "cp 0"),
        ("atomic", "4k3/8/8/3pP3/8/8/8/K7 w - d6 0 2", "e5d6", "cp 0"),
        ("3check", "4k3/8/8/8/8/8/8/KR6 w - - 1+3 0 1", "b1e1", "mate 1"),
    ],
)
@pytest.mark.slow
def test_a_rule_set_that_the_engine_ends(rules_of, tiny, name, fen, move, score):
    rules = rules_of(name)
    said = []
    dreamer = Dreamer.new(rules, build_tokenizer("ply", rules), tiny.tier("micro").model)
    serve_uci(
        dreamer, SamplingOptions(seed=1), ["go", f"position fen {fen}", f"go searchmoves {move}"], said.append
    )
    first = next(line for line in said if line.startswith("bestmove "))
    assert first.split()[1] in new_game(rules).legal
    assert said[-2:] == [f"info depth 1 score {score} pv {move}", f"bestmove {move}"]
