"""Writing and reading moves, against python-chess and pyffish."""

import io
from dataclasses import replace

import chess
import chess.pgn
import pyffish
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daydream.game import san
from daydream.game.games import IllegalMove, new_game
from daydream.game.pgn import write_game
from daydream.game.rules import Backend

from support.sample_games import chess_game, moves_of, pgn, variant_game

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=30)
ONTO_ROOK = {
    f"{king}{rank}{target}{rank}": f"{king}{rank}{rook}{rank}"
    for king, target, rook in ("egh", "eca", "fij", "fca")
    for rank in "18"
}
RULE_SETS = [
    "gardner", "grand-12x10", "capablanca", "torpedo", "pawn-back", "pawn-sideways", "self-capture",
    "no-castling-10",
]  # fmt: skip


def castles(game, move):
    return game.board[game.rules.grid.parse(move).origin] in "Kk"


def test_san_is_python_chesss(rules_of, read_back):
    games = [chess_game(seed, 250) for seed in range(15)]
    for moves in games:
        board = chess.Board()
        assert san.to_san(rules_of("chess"), moves) == [
            board.san_and_push(chess.Move.from_uci(move)) for move in moves
        ]
    assert moves_of(read_back("".join(map(pgn, games)))[0]) == games


@pytest.mark.parametrize("name", ["gardner", "grand", "capablanca"])
def test_san_is_pyffishs(rules_of, name):
    rules = rules_of(name)
    moves = variant_game(rules, 3, 200)
    assert san.to_san(rules, moves) == pyffish.get_san_moves(name, rules.start_fen, moves)


@pytest.mark.parametrize("name", RULE_SETS)
def test_our_own_pgn_reads_back(rules_of, read_back, name):
    rules = rules_of(name)
    games = [variant_game(rules, seed, 250) for seed in range(6)]
    text = "".join(write_game(rules, moves, "*", {}, {0: "a}", 3: "b"}) for moves in games)
    assert moves_of(read_back(text, name)[0]) == games
    assert read_back(text + "1. e4 *")[1].skipped == {"another variant": 6}


def test_a_rule_set_on_the_engine_reads_back(rules_of, read_back):
    rules = replace(rules_of("chess"), backend=Backend.ENGINE)
    text = pgn(chess_game(1, 60)) + "1. e5 *\n1. Nf3 e5 !? 2. d3 e4 3. Nd2 *\n1. e4 -- *"
    rows, report = read_back(text, rules)
    assert moves_of(rows) == [chess_game(1, 60)]
    assert report.skipped == {"illegal move": 1, "ambiguous move": 1, "null move": 1}


@pytest.mark.parametrize("name", ["chess", *RULE_SETS])
def test_the_compiled_reader_takes_the_legal_moves_and_no_other(rules_of, read_back, name):
    """Every piece to every square, in positions in and out of check."""
    rules = rules_of(name)
    moves, squares = variant_game(rules, 5, 70), [rules.grid.name(n) for n in range(rules.grid.squares)]
    game, lines, wanted = new_game(rules), [], []
    for ply, move in enumerate(moves):
        if ply % 25 == 20 or (game.in_check and len(lines) < 5000):
            origins = [square for square, piece in zip(squares, game.board, strict=True) if piece != "."]
            tries = {origin + target for origin in origins for target in squares} | set(game.legal)
            lines += [" ".join([*game.moves, word]) for word in sorted(tries)]
            meant = {word: word for word in game.legal}
            meant |= {
                alias: word for word in game.legal if (alias := ONTO_ROOK.get(word)) and castles(game, word)
            }
            wanted += [[*game.moves, meant[word]] for word in sorted(meant)]
        game.push(move)
    assert moves_of(read_back("\n".join(lines), name)[0]) == wanted


@seeded
@given(seed=st.integers(0, 14), ply=st.integers(0, 120))
def test_loose_san_means_what_it_means_to_python_chess(rules_of, read_back, seed, ply):
    rules, moves, board = rules_of("chess"), chess_game(seed, 250)[:ply], chess.Board()
    for move in moves:
        board.push_uci(move)
    game, wanted = new_game(rules, fen=board.fen()), []
    targets = sorted({move.uci()[2:4] for move in board.legal_moves})[:12]
    words = [start + target for start in ["", "N", "Bx", "R", "Ra", "N1", "Q", "dx"] for target in targets]
    words += ["O-O", "O-O-O"]
    for word in words:
        try:
            meant = [board.parse_san(word).uci()]
            wanted.append(moves + meant)
        except ValueError:
            meant = []
        fitting = san.matching_moves(game, san.parse(rules, word))
        assert (fitting if len(fitting) == 1 else []) == meant, word
    lines = [" ".join([*moves, word]) for word in words]
    assert moves_of(read_back("\n".join([*lines, "e4"]))[0]) == [*wanted, ["e2e4"]]


@settings(seeded, max_examples=300)
@given(word=st.text("abclxNKQO0129-=+#!ep.♘", max_size=7) | st.text(max_size=5))
def test_a_parsed_word_is_always_on_the_board(rules_of, word):
    if pattern := san.parse(rules_of("gardner"), word):
        assert pattern.wing or (0 <= pattern.target < 25 and pattern.file < 5 and pattern.rank < 5)
        assert not san.is_remark(word)


@settings(seeded, max_examples=200)
@given(origin=st.integers(0, 119), target=st.integers(0, 119), promotion=st.sampled_from(["", *"abcq"]))
def test_uci_on_two_digit_ranks(rules_of, origin, target, promotion):
    rules = rules_of("grand-12x10")
    pattern = san.parse(rules, rules.grid.name(origin) + rules.grid.name(target) + promotion)
    assert pattern == san.Pattern("", origin % 12, origin // 12, target, promotion)


@seeded
@given(texts=st.lists(st.text('"\\]{}[;%\n\r é', max_size=12) | st.text(), min_size=3, max_size=3))
def test_any_text_is_safe_in_tags_and_comments(rules_of, read_back, texts):
    moves = chess_game(2)
    text = write_game(rules_of("chess"), moves, "1-0", {"White": texts[0]}, {0: texts[1], 29: texts[2]})
    theirs = chess.pgn.read_game(io.StringIO(text))
    assert ([move.uci() for move in theirs.mainline_moves()], theirs.errors) == (moves, [])
    rows, _ = read_back(text * 2)
    assert moves_of(rows) == [moves, moves]
    if texts[0].isprintable() and texts[0].strip("? "):
        assert rows[0]["white"] == " ".join(texts[0].split())


def test_a_comment_follows_its_ply(rules_of):
    text = write_game(rules_of("chess"), ["e2e4", "e7e5"], "*", {}, {0: "dreamt e2e5"})
    assert text.endswith('[Result "*"]\n\n1. e4 { dreamt e2e5 } 1... e5 *\n\n')
    with pytest.raises(IllegalMove):
        write_game(rules_of("chess"), ["e2e5"], "*", {})
